// Package regrading grades stored work again. It calls no model.
package regrading

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/nightlab-dev/nightlab/activities/grading"
	"github.com/nightlab-dev/nightlab/activities/preflight"
	"github.com/nightlab-dev/nightlab/analysis/results/regrade"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Job is a regrade of one experiment. The caller holds its lock.
type Job struct {
	Stored *notebook.Experiment
	// Inspection holds the edited experiment, and gives a sandbox if one is needed.
	Inspection preflight.Inspection
	DryRun     bool // store no grade
	Rerun      bool // reuse no check result
	NoCheck    bool // do not prove new checks
	OnWarning  func(preflight.Finding)
	// OnChecked is told of each trial whose checks had to run. Calls may overlap.
	OnChecked func(trial experiments.TrialID)

	draft *notebook.Experiment
}

// Run grades the stored work by the edited tasks. After an error, the earlier grades still count.
func (j Job) Run(ctx context.Context) (outcome regrade.Input, err error) {
	j.Inspection.NewHost = sync.OnceValues(j.Inspection.NewHost)
	outcome.DryRun, outcome.Rerun = j.DryRun, j.Rerun
	if outcome.Before, err = j.Stored.Results(); err != nil {
		return outcome, err
	}
	j.draft, outcome.Edits, err = j.Stored.DraftRegrade(j.Inspection.Experiment, j.Rerun)
	outcome.After = outcome.Before
	if err != nil || len(outcome.Edits) == 0 && !j.Rerun {
		return outcome, err
	}
	for i, task := range j.draft.Plan.Experiment.Tasks {
		if slices.ContainsFunc(task.Tickets, tasks.Ticket.IsLive) && (j.Rerun || !grading.Covers(j.Stored.Plan.Experiment.Tasks[i], task)) {
			return outcome, refuseLive(task)
		}
	}
	if err := j.refuseFreed(); err != nil {
		return outcome, err
	}
	after := &outcome.After
	if after.Unproven, err = j.prove(ctx, after.Unproven); err != nil {
		return outcome, err
	}
	if after.Trials, err = j.trials(ctx, after.Trials); err != nil {
		return outcome, err
	}
	after.Plan = j.draft.Plan
	after.State, after.Cause = j.state(outcome)
	j.draft.Plan.Regrade = &notebook.Regrade{State: after.State, Cause: after.Cause, Unproven: after.Unproven}
	after.Plan = j.draft.Plan
	if j.DryRun {
		return outcome, nil
	}
	return outcome, j.draft.Register()
}

func refuseLive(task tasks.Task) error {
	return badinput.Errorf("the verifier of task %s runs beside the agent's processes, which no snapshot holds, so it cannot be run again\n"+
		"Its gates and scoring can be regraded. For other edits, run the task under a new name", task.Name)
}

func (j Job) regrades(task string) bool {
	return j.draft.Plan.Gradings[task] != j.Stored.Plan.Gradings[task]
}

// prove tries the tasks that have new checks or solutions, and brings the list of unproven tasks up to date.
func (j Job) prove(ctx context.Context, unproven []string) ([]string, error) {
	inspection := j.Inspection
	inspection.Experiment.Arms, inspection.Experiment.Changes, inspection.Experiment.Tasks = nil, nil, nil // with no arm, no model is asked
	unproven = slices.Clone(unproven)
	for i, task := range j.draft.Plan.Experiment.Tasks {
		old := j.Stored.Plan.Experiment.Tasks[i]
		if j.Rerun || !grading.Covers(old, task) || !slices.Equal(old.Solutions(), task.Solutions()) {
			inspection.Experiment.Tasks = append(inspection.Experiment.Tasks, task)
			unproven = slices.DeleteFunc(unproven, func(name string) bool { return name == task.Name })
		}
	}
	if len(inspection.Experiment.Tasks) == 0 {
		return unproven, nil
	}
	ready, err := inspection.BeforeRun(ctx, j.NoCheck)
	for _, warning := range ready.Warnings {
		j.OnWarning(warning)
	}
	return slices.Sorted(slices.Values(append(unproven, ready.Unproven...))), err
}

// trials grades as many trials at once as a run would, and gives every trial that then has a record.
func (j Job) trials(ctx context.Context, before []notebook.Trial) ([]notebook.Trial, error) {
	after := lists.Filter(before, func(trial notebook.Trial) bool { return !j.regrades(trial.Task) })
	var adding sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(j.Inspection.Experiment.Concurrency)
	planned := j.draft.Plan.Experiment
	for _, block := range lists.Filter(planned.Blocks(), func(block experiments.Block) bool { return j.regrades(block.Task) }) {
		for _, id := range planned.TrialsOf(block) {
			group.Go(func() error {
				record, err := j.trial(ctx, id)
				if err != nil {
					return fmt.Errorf("could not grade %s: %w\nNo score has changed. Mend that, and regrade again to carry on", id, err)
				}
				adding.Lock()
				defer adding.Unlock()
				if record != nil {
					after = append(after, record.Trial)
				}
				return nil
			})
		}
	}
	err := group.Wait()
	return after, err
}

// state returns the experiment's state and its cause under the new grades.
func (j Job) state(outcome regrade.Input) (notebook.State, string) {
	before, trials := outcome.Before, outcome.After.Trials
	invalid := slices.ContainsFunc(trials, func(trial notebook.Trial) bool { return trial.Score == nil })
	sequential := j.draft.Plan.Experiment.Design.IsSequential()
	switch {
	case sequential && stopping.Replay(outcome.After).Done():
		return notebook.Finished, ""
	case sequential && before.State == notebook.Finished:
		return notebook.Interrupted, "under the new grades the sequential test has not stopped; run the experiment to carry it on"
	case len(outcome.Reopened()) > 0:
		return notebook.Interrupted, "a regrade left trials with tickets still to work; run the experiment to carry them on"
	case len(trials) == j.draft.Planned() && (!invalid || before.State == notebook.Interrupted):
		return notebook.Finished, ""
	}
	return before.State, before.Cause
}

// refuseFreed fails if gc has freed a snapshot that the regrade needs. It runs before any grade is
// stored, so that either all of a task's trials get the new grading or none does.
func (j Job) refuseFreed() error {
	scored, err := j.Stored.ScoredSlots("")
	if err != nil {
		return err
	}
	for _, old := range scored {
		if !j.regrades(old.ID.Task) {
			continue
		}
		// An oracle whose solution changed has a new slot, from which nothing was freed.
		slot, err := j.draft.Slot(old.ID)
		if err == nil {
			err = slot.RefuseFreed(fmt.Sprintf("the task %s cannot be graded again. No score has changed.\n"+
				"Undo that task's edit to regrade the others, or change `name:` to run it afresh", old.ID.Task))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
