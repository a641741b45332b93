package notebook

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// This file has the edits that Draft refuses once an experiment has scores.

// refuseEdits fails if an arm or task that has scored trials now means something else.
func (e *Experiment) refuseEdits(earlier []Plan) error {
	rows, err := e.Lab.indexed(e.Name(), lean)
	if err != nil {
		return err
	}
	if err := e.refuseRemovals(rows.trials); err != nil {
		return err
	}
	scoredTasks, scoredArms := map[string]bool{}, map[string]bool{}
	for _, row := range rows.trials {
		if row.Score != nil {
			scoredTasks[row.Task], scoredArms[row.Arm] = true, true
		}
	}
	if len(scoredArms) > 0 && len(earlier) > 0 {
		if err := e.refuseNewPairing(earlier[len(earlier)-1]); err != nil {
			return err
		}
	}
	planned := e.Plan.Experiment
	rubrics, arms := latestVersions(earlier)
	var toWork, toGrading []string
	if len(scoredTasks) > 0 && len(earlier) > 0 {
		// Another kind or image is another toolchain, for every task that names no image.
		toolchain := func(s experiments.Sandbox) experiments.Sandbox {
			return experiments.Sandbox{Kind: s.Kind, Image: s.Image}
		}
		toWork = addChanges(toWork, "the", "sandbox", digest.Differences(toolchain(earlier[len(earlier)-1].Experiment.Sandbox), toolchain(planned.Sandbox)))
	}
	for _, arm := range planned.Settings() {
		switch {
		case planned.Changes != nil && len(scoredArms) > 0:
			toWork = addChanges(toWork, "change", arm.Name, experiments.Differences(arms[arm.Name], arm))
		case scoredArms[arm.Name] && arm.Repeats == "":
			toWork = addChanges(toWork, "arm", arm.Name, experiments.Differences(arms[arm.Name], arm))
		}
	}
	for _, task := range planned.Tasks {
		if !scoredTasks[task.Name] {
			continue
		}
		old, list := rubrics[task.Name], &toGrading
		if old.WorkDigest() != task.WorkDigest() {
			list = &toWork
		}
		var files []string
		old.Task, files = e.Lab.changedWorkFiles(old.Task, task)
		files = append(files, e.Lab.changedFiles("checks/", &old.CheckFiles, task.CheckFiles)...)
		*list = addChanges(*list, "task", task.Name, append(files, old.differences(rubricOf(planned, task))...))
	}
	switch {
	case len(toWork) > 0:
		return badinput.Errorf("%s already has trials that cannot be pooled with this file:\n%s\n"+
			"To go on, undo the edit, perhaps adding it as a further arm or task; or change `name:` to start a new experiment.\n"+
			"`nightlab resume %[1]s` finishes the experiment as it was stored",
			e.Name(), strings.Join(slices.Concat(toWork, toGrading), "\n"))
	case len(toGrading) > 0:
		return badinput.Errorf("%s already has scores, and this file changes only how they are graded:\n%s\n"+
			"`nightlab regrade %[1]s` grades the stored work again, with no model call; then run again.\n"+
			"Or undo the edit: `nightlab resume %[1]s` finishes the experiment as it was stored",
			e.Name(), strings.Join(toGrading, "\n"))
	}
	return nil
}

// addChanges adds a paragraph to changes, if there are differences.
func addChanges(changes []string, kind, name string, differences []string) []string {
	if len(differences) == 0 {
		return changes
	}
	return append(changes, fmt.Sprintf("  %s %s changed:\n    %s", kind, name, strings.Join(differences, "\n    ")))
}

// refuseNewPairing fails if the scored trials were paired in another way than the plan would pair them.
func (e *Experiment) refuseNewPairing(stored Plan) error {
	const fix = "Undo the edit, or change `name:` to start a new experiment"
	was, now := stored.Experiment, e.Plan.Experiment
	switch {
	case changeNames(was) != changeNames(now):
		return badinput.Errorf("%s already has trials, and each had its own mix of the changes (%s). They cannot be pooled with trials of others (%s).\n%s",
			e.Name(), changeNames(was), changeNames(now), fix)
	case was.Changes != nil && was.Seed != now.Seed:
		return badinput.Errorf("%s already has trials, and its seed of %d decided which changes each had.\n%s", e.Name(), was.Seed, fix)
	case was.Design.Fork != now.Design.Fork:
		return badinput.Errorf("%s already has trials with design.fork: %t, and forked trials cannot be pooled with others.\n%s", e.Name(), was.Design.Fork, fix)
	case was.Design.Fork && was.Control != now.Control:
		return badinput.Errorf("%s already has trials forked from %s, so %s cannot become its control.\n%s", e.Name(), was.Control, now.Control, fix)
	}
	return nil
}

func changeNames(e experiments.Experiment) string {
	if e.Changes == nil {
		return "none"
	}
	return strings.Join(e.Changes.Names(), ", ")
}

// refuseRemovals fails if the plan leaves out trials that have scores. Dropping
// the task that an arm lost on would otherwise turn a lead into a finding.
func (e *Experiment) refuseRemovals(trials []Trial) error {
	gone := map[string]bool{}
	for _, trial := range trials {
		task, hasTask := e.tasks[trial.Task]
		_, hasArm := e.arms[trial.Arm]
		switch {
		case trial.Score == nil:
		case !hasArm:
			gone["the arm "+trial.Arm] = true
		case !hasTask:
			gone["the task "+trial.Task] = true
		case trial.Attempt > task.value.Attempts:
			gone[fmt.Sprintf("attempts at %s after number %d", trial.Task, task.value.Attempts)] = true
		}
	}
	if len(gone) == 0 {
		return nil
	}
	return badinput.Errorf("%s has scored trials that this file leaves out:\n  %s\n"+
		"A verdict cannot rest on trials picked after their results were seen. Put them back, or change `name:` to start a new experiment.\n"+
		"`nightlab resume %[1]s` finishes the experiment as it was stored",
		e.Name(), strings.Join(slices.Sorted(maps.Keys(gone)), "\n  "))
}

// refuseRedesign fails if an experiment that has trials would change what its
// sequential test had to fix in advance, or would become or cease to be sequential.
func (e *Experiment) refuseRedesign(next experiments.Experiment) error {
	stored := e.Plan.Experiment
	if !stored.Design.IsSequential() && !next.Design.IsSequential() {
		return nil
	}
	changes := redesigned(stored, next)
	if len(changes) == 0 {
		return nil
	}
	rows, err := e.Lab.indexed(e.Name(), lean)
	if err != nil || !slices.ContainsFunc(rows.trials, func(t Trial) bool { return t.Score != nil }) {
		return err
	}
	return badinput.Errorf("%s already has trials, and a sequential design holds only if it is settled before the first. This file changes:\n  %s\n"+
		"To go on, undo that, or change `name:` to start a new experiment. Budgets and concurrency may change.\n"+
		"`nightlab resume %[1]s` finishes the experiment as it was stored", e.Name(), strings.Join(changes, "\n  "))
}

func redesigned(before, after experiments.Experiment) []string {
	var changes []string
	for _, setting := range []struct {
		name string
		read func(experiments.Experiment) string
	}{
		{"design.kind", func(e experiments.Experiment) string { return string(e.Design.Kind) }},
		{"design.effect", func(e experiments.Experiment) string { return fmt.Sprint(e.Design.Effect) }},
		{"design.goal", func(e experiments.Experiment) string { return string(e.Design.Goal) }},
		{"design.cost", func(e experiments.Experiment) string { return string(e.Design.Cost) }},
		{"design.harm", func(e experiments.Experiment) string {
			if before.Design.Kind != after.Design.Kind { // only a sequential design has the setting
				return ""
			}
			return string(e.Design.Harm)
		}},
		{"seed", func(e experiments.Experiment) string { return fmt.Sprint(e.Seed) }},
		{"arms", func(e experiments.Experiment) string {
			return strings.Join(e.ArmNames(), ", ")
		}},
		{"tasks and their attempts", func(e experiments.Experiment) string {
			return strings.Join(lists.Map(e.Tasks, func(task tasks.Task) string { return fmt.Sprintf("%s (%d)", task.Name, task.Attempts) }), ", ")
		}},
		{"tasks screened out, and their history", screened},
	} {
		if was, is := setting.read(before), setting.read(after); was != is {
			const room = 200
			changes = append(changes, fmt.Sprintf("%s: was %q, is %q", setting.name, safetext.Brief(was, room), safetext.Brief(is, room)))
		}
	}
	return changes
}

// screened describes the screening results, which the test's effect size was rescaled by.
func screened(e experiments.Experiment) string {
	if len(e.Screening.Uninformative) == 0 {
		return ""
	}
	names := slices.Concat(e.Screening.Uninformative, e.TaskNames())
	return strings.Join(lists.Map(names, func(name string) string {
		seen := e.Screening.Seen[name]
		return fmt.Sprintf("%s (%s, %g in %d)", name, seen.Label, seen.Sum, seen.Trials)
	}), ", ")
}

// refuseFreedSources fails if a new plan has trials that would continue from freed snapshots.
func (e *Experiment) refuseFreedSources(earlier []Plan) error {
	planned := e.Plan.Experiment
	if planned.Branch != nil {
		original, err := e.Original()
		if err := cmp.Or(err, e.Lab.Hold()); err != nil {
			return err
		}
		return original.RefuseFreed("it cannot be forked; `nightlab show` still has its transcript and checks")
	}
	_, before := latestVersions(earlier)
	for _, arm := range planned.Arms {
		_, existed := before[arm.Name] // a new arm shares only the tickets before its first
		if forked, _ := planned.Forks(arm.Name); !forked || len(earlier) == 0 || !existed && arm.FromTicket <= 1 {
			continue
		}
		if err := e.refuseFreedControls(arm.Name); err != nil {
			return err
		}
	}
	return nil
}

func (e *Experiment) refuseFreedControls(arm string) error {
	trials, err := e.Trials()
	if err != nil {
		return err
	}
	scored := slices.DeleteFunc(trials, func(trial Trial) bool { return trial.Score == nil })
	done := map[experiments.Block]bool{}
	for _, trial := range scored {
		if trial.Arm == arm {
			done[experiments.Block{Task: trial.Task, Attempt: trial.Attempt}] = true
		}
	}
	for _, trial := range scored {
		if trial.Arm != e.Plan.Experiment.Control || done[experiments.Block{Task: trial.Task, Attempt: trial.Attempt}] {
			continue
		}
		control, err := e.SlotOf(trial)
		if err == nil {
			err = control.RefuseFreed("the arm " + arm + " cannot be forked from it.\nLeave that arm out, or change `name:` to start a new experiment")
		}
		if err != nil {
			return err
		}
	}
	return nil
}
