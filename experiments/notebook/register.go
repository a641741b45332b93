package notebook

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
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
		latest := plans[len(plans)-1]
		if err := l.view(latest).RefuseImported("it cannot be run; to start a new experiment, give it another `name:`"); err != nil {
			return nil, err
		}
		keepControl(&experiment, latest.Experiment.Control)
		if digest.Of(experiment) == digest.Of(latest.Experiment) {
			return l.view(latest), nil
		}
	}
	draft := l.view(Plan{Format: Format, Revision: len(plans) + 1, Recorded: time.Now().UTC(), Experiment: experiment})
	return draft, draft.refuseEdits(plans)
}

// Register stores the plan, unless it is stored already.
func (e *Experiment) Register() error {
	return writeFirst(e.Lab.plans(e.Name()).path(e.Plan.Revision), e.Plan)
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
}

// refuseEdits fails if an arm or task that has scored trials now means something else.
func (e *Experiment) refuseEdits(earlier []Plan) error {
	rows, err := e.Lab.indexed(e.Name())
	if err != nil {
		return err
	}
	oldTasks, oldArms := map[string]string{}, map[string]string{}
	for _, row := range rows {
		if row.Score == nil {
			continue
		}
		if task, ok := e.tasks[row.Task]; ok && task.digest != row.TaskDigest {
			oldTasks[row.Task] = row.TaskDigest
		}
		if arm, ok := e.arms[row.Arm]; ok && arm.digest != row.ArmDigest {
			oldArms[row.Arm] = row.ArmDigest
		}
	}
	var changes []string
	for _, plan := range earlier {
		for _, old := range plan.Experiment.Arms {
			if oldArms[old.Name] == old.Digest() {
				delete(oldArms, old.Name)
				changes = append(changes, describe("arm", old.Name, experiments.Differences(old, e.arms[old.Name].value)))
			}
		}
		for _, old := range plan.Experiment.Tasks {
			if oldTasks[old.Name] == old.Digest() {
				delete(oldTasks, old.Name)
				changes = append(changes, describe("task", old.Name, tasks.Differences(old, e.tasks[old.Name].value)))
			}
		}
	}
	if len(changes) == 0 {
		return nil
	}
	return badinput.Errorf("%s already has trials that cannot be pooled with this file:\n%s\n"+
		"To go on, undo the edit; or give the edited arm or task a new name; or change `name:` to start a new experiment.\n"+
		"`nightlab resume %[1]s` finishes the experiment as it was stored",
		e.Name(), strings.Join(changes, "\n"))
}

func describe(kind, name string, differences []string) string {
	return fmt.Sprintf("  %s %s changed:\n    %s", kind, name, strings.Join(differences, "\n    "))
}
