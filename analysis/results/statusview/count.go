package statusview

import (
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Counter counts an experiment's records, one at a time.
type Counter struct {
	planned         experiments.Experiment
	scored, invalid map[string]bool // by trial
	order           stopping.Order
	monitor         *stopping.Monitor // nil unless the design is sequential
}

// NewCounter starts from the results so far.
func NewCounter(results notebook.Results) *Counter {
	c := &Counter{planned: results.Plan.Experiment, scored: map[string]bool{}, invalid: map[string]bool{}}
	for _, trial := range results.Trials {
		c.Add(trial)
	}
	if c.planned.Design.IsSequential() {
		c.order, c.monitor = stopping.OrderOf(c.planned), stopping.Replay(results)
	}
	return c
}

// Add counts a trial's record. A trial counts once, and a score replaces an invalid record.
func (c *Counter) Add(trial notebook.Trial) {
	if c.scored[trial.ID] {
		return
	}
	if c.monitor != nil {
		c.monitor.Add(c.order.Position(trial.Task, trial.Arm, trial.Attempt), stopping.ResultOf(c.planned.Design, &trial))
	}
	if trial.Score == nil {
		c.invalid[trial.ID] = true
		return
	}
	c.scored[trial.ID] = true
	delete(c.invalid, trial.ID)
}

// Fill gives a status its counts, and the evidence of its sequential tests.
func (c *Counter) Fill(status notebook.Status) notebook.Status {
	status.Planned, status.Scored, status.Invalid = c.planned.BlockCount()*len(c.planned.Arms), len(c.scored), len(c.invalid)
	status.Underway = lists.OrEmpty(status.Underway)
	if c.monitor != nil {
		compared := c.planned.Settings()
		status.Evidence = lists.Map(c.monitor.Tests, func(bet *stopping.ArmTest) notebook.Evidence {
			return notebook.Evidence{
				Arm: compared[bet.Number()].Name, State: string(bet.Standing()), Blocks: bet.Reached, Evidence: bet.Progress(), Goal: bet.Design.Goal(),
			}
		})
	}
	return status
}

// Counted gives a stored status the counts and the spend of the experiment's records.
func Counted(experiment *notebook.Experiment, status notebook.Status) (notebook.Status, error) {
	if status.Imported {
		return status, nil
	}
	results, err := experiment.OwnResults()
	status.Revision, status.Spend = experiment.Plan.Revision, results.Spend
	return NewCounter(results).Fill(status), err
}
