package tryrule

import (
	"fmt"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// On tries a condition on the stored trials of one arm, or of all if arm is empty.
func On(experiment *notebook.Experiment, arm, when string) (*Result, error) {
	condition, err := rules.Compile(when)
	if err != nil {
		return nil, err
	}
	result := New(when)
	if experiment.Imported() {
		return result, experiment.WithArchive(func(archive *notebook.Archive) error {
			return result.tryImported(condition, experiment, archive, arm)
		})
	}
	slots, err := experiment.ScoredSlots(arm)
	if err != nil {
		return nil, err
	}
	for _, scored := range slots {
		tickets, err := scored.Transcripts()
		if err == nil {
			err = result.Try(condition, scored.Trial, tickets, scored.Task.Budget)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", scored.Trial.ID, err)
		}
	}
	return result, nil
}

// tryImported takes trials with no score too, since a trajectory alone never has one.
func (r *Result) tryImported(condition *rules.Condition, experiment *notebook.Experiment, archive *notebook.Archive, arm string) error {
	trials, err := experiment.TrialsOf(arm)
	if err != nil {
		return err
	}
	if archive.Empty() {
		return experiment.RefuseImported("it has only the transcripts that came with it, and none did")
	}
	for _, trial := range trials {
		tickets, err := archive.Tickets(trial.ID)
		if err == nil {
			err = r.Try(condition, trial, lists.Map(tickets, func(d notebook.Detail) *transcript.Transcript { return d.Transcript }), tasks.Budget{})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", trial.ID, err)
		}
	}
	return nil
}
