package notebook

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// A grading is one set of grades for a task's trials. Its files are written
// beside the earlier ones, and count only once a stored plan names it, so a
// regrade takes effect whole or not at all.

func gradingID[T any](from T) string { return digest.Of(from)[:12] }

// counts reports whether grading is the one that the plan has for a task.
func (e *Experiment) counts(task, grading string) bool { return e.Plan.Gradings[task] == grading }

// rubric is a task and all else that decides its trials' scores and flags.
type rubric struct {
	tasks.Task
	Flags []flags.Custom `json:"flags,omitempty"`
}

func rubricOf(experiment experiments.Experiment, task tasks.Task) rubric {
	task.Name, task.Suite, task.Tags, task.Attempts = "", "", nil, 0
	return rubric{Task: task, Flags: experiment.Flags}
}

func (r rubric) differences(after rubric) []string {
	var lines []string
	if r.CheckFiles != after.CheckFiles {
		lines, r.CheckFiles = []string{"checks/: its files changed"}, after.CheckFiles
	}
	return append(lines, digest.Differences(r, after)...)
}

// Regrade is the state in which a regrade left an experiment. It applies until the next run.
type Regrade struct {
	State    State    `json:"state"`
	Cause    string   `json:"cause,omitempty"`
	Unproven []string `json:"unproven,omitempty"`
}

const noWorkToGrade = "it has no checks or stored work to grade again; import the new scores under another name"

// Edit is what changed in the grading of one task.
type Edit struct {
	Task    string   `json:"task"`
	Changes []string `json:"changes"`
}

// DraftRegrade gives the plan that has file's grading and is otherwise this
// one. It has a new grading for each edited task, and each that earlier
// grading rules scored; or with rerun for every task.
// Nothing is stored until Register. The caller holds the experiment's lock.
func (e *Experiment) DraftRegrade(file experiments.Experiment, rerun bool) (*Experiment, []Edit, error) {
	if err := e.RefuseImported(noWorkToGrade); err != nil {
		return nil, nil, err
	}
	status, err := e.Status()
	if err != nil {
		return nil, nil, err
	}
	stored := e.Plan.Experiment
	next, err := e.Lab.withGradingOf(stored, file.KeepingWorkspacesOf(stored))
	if err != nil {
		return nil, nil, err
	}
	plan := e.Plan
	plan.Revision, plan.Recorded, plan.Experiment, plan.File = plan.Revision+1, time.Now().UTC(), next, e.Lab.pathTo(next)
	plan.Gradings = map[string]string{}
	maps.Copy(plan.Gradings, e.Plan.Gradings)
	outdated, err := e.outdatedTasks()
	if err != nil {
		return nil, nil, err
	}
	edits := []Edit{}
	for i, task := range next.Tasks {
		now := rubricOf(next, task)
		changes := rubricOf(stored, stored.Tasks[i]).differences(now)
		if outdated[task.Name] {
			changes = append(changes, "an earlier release's grading rules scored it")
		}
		if len(changes) > 0 {
			edits = append(edits, Edit{Task: task.Name, Changes: changes})
		}
		if len(changes) > 0 || rerun {
			// A regrade that was killed finds its files again under the same id,
			// unless a run has since taken the trials further.
			plan.Gradings[task.Name] = gradingID([]string{digest.Of(now), digest.Of(plan.Revision), digest.Of(status.Seconds), digest.Of(rerun)})
		}
	}
	return e.Lab.withPlan(plan), edits, nil
}

// outdatedTasks finds those that have a score by earlier grading rules, and all their work still stored.
func (e *Experiment) outdatedTasks() (map[string]bool, error) {
	trials, err := e.Trials()
	if err != nil {
		return nil, err
	}
	outdated := map[string]bool{}
	for _, trial := range trials {
		outdated[trial.Task] = outdated[trial.Task] || trial.Outdated()
	}
	for _, trial := range trials {
		if !outdated[trial.Task] {
			continue
		}
		slot, err := e.SlotOf(trial)
		if err != nil {
			return nil, err
		}
		freed, err := slot.Freed()
		if outdated[trial.Task] = !freed; err != nil {
			return nil, err
		}
	}
	return outdated, nil
}

// withGradingOf leaves file's other edits, such as more attempts, for the next run.
func (l *Lab) withGradingOf(stored, file experiments.Experiment) (experiments.Experiment, error) {
	edited := map[string]tasks.Task{}
	for _, task := range file.Tasks {
		edited[task.Name] = task
	}
	stored.Flags, stored.Sandbox, stored.Tasks = file.Flags, file.Sandbox, slices.Clone(stored.Tasks)
	var toWork []string
	for i, old := range stored.Tasks {
		if task, listed := edited[old.Name]; listed {
			rest, files := l.changedWorkFiles(old, task)
			toWork = addChanges(toWork, "task", old.Name, append(files, tasks.WorkDifferences(rest, task)...))
			task.Suite, task.Tags, task.Attempts = old.Suite, old.Tags, old.Attempts
			stored.Tasks[i] = task
		}
	}
	if len(toWork) > 0 {
		return stored, badinput.Errorf("a regrade cannot change what the agent met:\n%s\n"+
			"Undo that edit; or give the task a new name, and run it", strings.Join(toWork, "\n"))
	}
	return stored, nil
}

// Grade is one of a trial's grades.
type Grade struct {
	Since      time.Time `json:"since"` // when it took effect
	TaskDigest string    `json:"task_digest"`
	Score      *float64  `json:"score"` // nil if the trial was unfinished or invalid
	Tickets    []Ticket  `json:"tickets"`

	Task tasks.Task `json:"-"` // the version that graded it
}

// Failed names the checks that failed the last time they ran.
func (g Grade) Failed() []string {
	failed := map[string]bool{}
	for _, ticket := range g.Tickets {
		for _, check := range ticket.Checks {
			failed[check.Name] = !check.Passed
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(failed)), func(name string) bool { return !failed[name] })
}

// Grades lists the grades of the trial's work, oldest first.
func (s *Slot) Grades() ([]Grade, error) {
	revisions, err := s.experiment.revisions()
	if err != nil {
		return nil, err
	}
	var grades []Grade
	seen := map[string]bool{}
	for _, revision := range revisions {
		then, err := revision.Slot(s.ID)
		if err != nil || then.Key != s.Key || seen[then.grading] {
			continue // the plan lacked this trial, or adds no grade of it
		}
		seen[then.grading] = true
		grade, err := then.grade()
		if err != nil {
			return nil, err
		}
		if len(grade.Tickets) > 0 {
			grades = append(grades, grade)
		}
	}
	return grades, nil
}

func (s *Slot) grade() (grade Grade, err error) {
	grade = Grade{Since: s.experiment.Plan.Recorded, TaskDigest: s.experiment.tasks[s.ID.Task].digest, Task: s.Task}
	if grade.Tickets, err = s.Tickets(); err != nil {
		return grade, err
	}
	record, err := s.Record()
	if record != nil {
		grade.Score = record.Score
	}
	return grade, err
}

// FileToRegrade finds the experiment's file. It looks relative to the lab first, since
// the two are usually moved together, and then at the original path.
func (e *Experiment) FileToRegrade() (string, error) {
	if err := e.RefuseImported(noWorkToGrade); err != nil {
		return "", err
	}
	if branch := e.Plan.Experiment.Branch; branch != nil {
		return "", badinput.Errorf("%s holds hand-picked forks, which keep the grading that %s had; regrade that trial's experiment, and fork it again", e.Name(), branch.Trial)
	}
	was := e.Plan.Experiment.Source()
	for _, path := range []string{filepath.Join(e.Lab.Dir, e.Plan.File), was} {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path, nil
		}
	}
	return "", badinput.Errorf("the file of %s is no longer at %s; give its path in place of the name", e.Name(), was)
}
