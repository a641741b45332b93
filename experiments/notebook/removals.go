package notebook

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/badinput"
)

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
