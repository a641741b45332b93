package notebook

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// Draft checks experiment against what the lab holds under its name, and gives
// the plan that would follow. Nothing is stored until Register. The caller
// holds the experiment's lock.
func (l *Lab) Draft(experiment experiments.Experiment) (*Experiment, error) {
	plans, err := l.plans(experiment.Name).all()
	if err != nil {
		return nil, err
	}
	if len(plans) > 0 {
		latest := latestOf(plans)
		if err := l.view(latest).RefuseImported("it cannot be run; to start a new experiment, give it another `name:`"); err != nil {
			return nil, err
		}
		experiment = experiment.WithoutRepeats() // a stored plan that is resumed has them
		keepControl(&experiment, latest.Experiment.Control)
		if err := l.view(latest).refuseRedesign(experiment); err != nil {
			return nil, err
		}
		if experiment, err = l.withRepeats(plans, experiment); err != nil {
			return nil, err
		}
		if sameOrMoved(latest.Experiment, experiment) {
			latest.Experiment.Sandbox = experiment.Sandbox
			return l.view(latest), nil
		}
	}
	draft := l.view(l.nextPlan(plans, experiment))
	if err := draft.countEarlierTries(); err != nil {
		return nil, err
	}
	if err := draft.refuseEdits(plans); err != nil {
		return draft, err
	}
	return draft, draft.refuseFreedSources(plans)
}

// nextPlan gives each edited task a new grading, so that no earlier grade is taken for its own.
func (l *Lab) nextPlan(earlier []Plan, experiment experiments.Experiment) Plan {
	plan := Plan{
		Format: Format, Revision: len(earlier) + 1, Recorded: time.Now().UTC(), Experiment: experiment,
		File: l.pathTo(experiment), Gradings: map[string]string{},
	}
	if len(earlier) > 0 {
		maps.Copy(plan.Gradings, earlier[len(earlier)-1].Gradings)
	}
	rubrics, _ := lastSeen(earlier)
	for _, task := range experiment.Tasks {
		if old, seen := rubrics[task.Name]; seen && len(old.differences(rubricOf(experiment, task))) > 0 {
			plan.Gradings[task.Name] = gradingID(plan.Revision)
		}
	}
	return latestOf(append(slices.Clip(earlier), plan))
}

// lastSeen gives each task and arm as the latest plan to have it had it.
func lastSeen(plans []Plan) (map[string]rubric, map[string]experiments.Arm) {
	rubrics, arms := map[string]rubric{}, map[string]experiments.Arm{}
	for _, plan := range plans {
		for _, task := range plan.Experiment.Tasks {
			rubrics[task.Name] = rubricOf(plan.Experiment, task)
		}
		for _, arm := range plan.Experiment.Arms {
			arms[arm.Name] = arm
		}
	}
	return rubrics, arms
}

// Register stores the plan, unless it is stored already.
func (e *Experiment) Register() error {
	plan, path := e.Plan, e.Lab.plans(e.Name()).path(e.Plan.Revision)
	stored, found, err := read[Plan](path)
	if !found && err == nil {
		if plan.Seen, err = e.seenBefore(); err != nil {
			return err
		}
		if err = writeOnce(path, plan); errors.Is(err, fs.ErrExist) {
			stored, found, err = read[Plan](path)
		}
	}
	// No lock spans the machines that share a bucket.
	if found && !stored.Recorded.Equal(plan.Recorded) {
		return fmt.Errorf("another command has changed %s meanwhile; try again", e.Name())
	}
	return err
}

// keepControl stops a reordered file from changing which arm is the control.
func keepControl(experiment *experiments.Experiment, control string) {
	i := slices.IndexFunc(experiment.Arms, func(arm experiments.Arm) bool { return arm.Name == control })
	if i < 0 || experiment.Control == "control" {
		return
	}
	first := experiment.Arms[i]
	rest := slices.Delete(slices.Clone(experiment.Arms), i, i+1)
	slices.SortFunc(rest, func(a, b experiments.Arm) int { return strings.Compare(a.Name, b.Name) })
	experiment.Control, experiment.Arms = control, append([]experiments.Arm{first}, rest...)
	experiment.LinkToControl()
}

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
	rubrics, arms := lastSeen(earlier)
	var toWork, toGrading []string
	if len(scoredTasks) > 0 && len(earlier) > 0 {
		// Another kind or image is another toolchain, for every task that names no image.
		toolchain := func(s experiments.Sandbox) experiments.Sandbox {
			return experiments.Sandbox{Kind: s.Kind, Image: s.Image}
		}
		toWork = describe(toWork, "the", "sandbox", digest.Differences(toolchain(earlier[len(earlier)-1].Experiment.Sandbox), toolchain(planned.Sandbox)))
	}
	for _, arm := range planned.Arms {
		if scoredArms[arm.Name] && arm.Repeats == "" {
			toWork = describe(toWork, "arm", arm.Name, experiments.Differences(arms[arm.Name], arm))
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
		*list = describe(*list, "task", task.Name, old.differences(rubricOf(planned, task)))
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

// describe adds a paragraph to changes, if there are differences.
func describe(changes []string, kind, name string, differences []string) []string {
	if len(differences) == 0 {
		return changes
	}
	return append(changes, fmt.Sprintf("  %s %s changed:\n    %s", kind, name, strings.Join(differences, "\n    ")))
}
