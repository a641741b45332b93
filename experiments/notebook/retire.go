package notebook

import (
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// Retirement takes every version of a task off leaderboards, or puts it back.
type Retirement struct {
	Task     string    `json:"task"`
	Reason   string    `json:"reason,omitempty"`
	Undo     bool      `json:"undo,omitempty"`
	Recorded time.Time `json:"recorded"`
}

func (l *Lab) retirements() series[Retirement] {
	return series[Retirement]{prefix: l.at("retired", "event-")}
}

// Retired gives the retirements in force, by task name.
func (l *Lab) Retired() (map[string]Retirement, error) {
	events, err := l.retirements().all()
	if err != nil {
		return nil, err
	}
	retired := map[string]Retirement{}
	for _, event := range events {
		if retired[event.Task] = event; event.Undo {
			delete(retired, event.Task)
		}
	}
	return retired, nil
}

// Retire records that a task of the lab is retired. Retiring it again with a reason replaces the reason.
func (l *Lab) Retire(task, reason string) error {
	retired, err := l.Retired()
	if err != nil {
		return err
	}
	if earlier, ok := retired[task]; ok && (reason == "" || reason == earlier.Reason) {
		return nil
	}
	if err := l.checkTask(task); err != nil {
		return err
	}
	return l.retirements().add(Retirement{Task: task, Reason: reason, Recorded: time.Now().UTC()})
}

// Reinstate records that a retired task counts again.
func (l *Lab) Reinstate(task, reason string) error {
	retired, err := l.Retired()
	if err != nil {
		return err
	}
	if _, ok := retired[task]; !ok {
		return badinput.Errorf("the task %q is not retired; `nightlab tasks` marks those that are", task)
	}
	return l.retirements().add(Retirement{Task: task, Reason: reason, Undo: true, Recorded: time.Now().UTC()})
}

func (l *Lab) checkTask(task string) error {
	names, err := l.Names()
	if err != nil {
		return err
	}
	for _, name := range names {
		plan, _, err := l.latestPlan(name)
		if err != nil || slices.ContainsFunc(plan.Experiment.Tasks, func(t tasks.Task) bool { return t.Name == task }) {
			return err
		}
	}
	return badinput.Errorf("the lab has no task %q; `nightlab tasks` lists them", task)
}
