package notebook

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Results gathers the plan's trials, without opening a finished trial's journal.
func (e *Experiment) Results() (Results, error) {
	return e.Lab.triesBesides(e.Name()).results(e, whole)
}

// LeanResults is Results without the calls per tool, in less time and memory.
func (e *Experiment) LeanResults() (Results, error) {
	return e.Lab.triesBesides(e.Name()).results(e, lean)
}

// Trials gives the trials of LeanResults. It adds up no spend, and so opens no journal.
func (e *Experiment) Trials() ([]Trial, error) {
	if e.Imported() {
		trials, _, err := e.Lab.importedTrials(e.Name(), lean)
		return trials, err
	}
	rows, err := e.Lab.indexed(e.Name(), lean)
	return e.current(rows.trials), err
}

// TrialsOf lists the trials of one arm, or of all if arm is empty, by task, arm and attempt.
func (e *Experiment) TrialsOf(arm string) ([]Trial, error) {
	if _, ok := e.arms[arm]; !ok && arm != "" {
		return nil, badinput.Errorf("%s has no arm %q; %s", e.Name(), arm, offer(slices.Sorted(maps.Keys(e.arms))))
	}
	results, err := e.results(whole)
	trials := slices.DeleteFunc(results.Trials, func(trial Trial) bool { return arm != "" && trial.Arm != arm })
	slices.SortFunc(trials, func(a, b Trial) int {
		return cmp.Or(cmp.Compare(a.Task, b.Task), cmp.Compare(a.Arm, b.Arm), cmp.Compare(a.Attempt, b.Attempt))
	})
	return trials, err
}

// ScoredSlot is a trial's place and its result.
type ScoredSlot struct {
	*Slot
	Trial Trial
}

// ScoredSlots is TrialsOf for the scored trials, with their places.
func (e *Experiment) ScoredSlots(arm string) ([]ScoredSlot, error) {
	trials, err := e.TrialsOf(arm)
	if err != nil {
		return nil, err
	}
	var slots []ScoredSlot
	for _, trial := range trials {
		if trial.Score == nil {
			continue
		}
		slot, err := e.SlotOf(trial)
		if err != nil {
			return nil, err
		}
		slots = append(slots, ScoredSlot{Slot: slot, Trial: trial})
	}
	return slots, nil
}

// results leaves out Earlier, and so reads no other experiment.
func (e *Experiment) results(into decoding) (Results, error) {
	plans, err := e.plansSoFar()
	if err != nil {
		return Results{}, err
	}
	if e.Imported() {
		return e.importedResults(plans, into)
	}
	return e.ownResults(plans, into)
}

func (e *Experiment) ownResults(plans []Plan, into decoding) (Results, error) {
	status, err := e.Status()
	if err != nil {
		return Results{}, err
	}
	rows, err := e.Lab.indexed(e.Name(), into)
	if err != nil {
		return Results{}, err
	}
	spend, err := e.spend(rows)
	if err != nil {
		return Results{}, err
	}
	var superseded []Trial
	if len(e.Plan.Gradings) > 0 {
		superseded = lists.Filter(rows.trials, func(row Trial) bool { return !e.asksFor(row) })
	}
	results := Results{Plan: e.Plan, State: status.State, Cause: status.Cause, Trials: e.current(rows.trials)}
	results.Protocol = protocolOf(plans, results.Trials, gradeBook{e.Lab, [][]Trial{superseded, results.Trials}})
	results.Unproven = slices.DeleteFunc(status.Unproven, func(name string) bool { return e.tasks[name].digest == "" })
	if results.setSpend(spend.spent); spend.forked {
		results.Saved = spend.saved.known()
	}
	return results, nil
}

// current picks each planned trial's result, or else its latest invalid record. It overwrites rows.
func (e *Experiment) current(rows []Trial) []Trial {
	trials := rows[:0]
	place := make(map[string]int, len(rows))
	for _, row := range rows {
		if !e.asksFor(row) {
			continue
		}
		i, seen := place[row.ID]
		switch {
		case !seen:
			place[row.ID] = len(trials)
			trials = append(trials, row)
		case trials[i].Score == nil && (row.Score != nil || row.Ended.After(trials[i].Ended)):
			trials[i] = row
		}
	}
	return trials
}

// asksFor reports whether trial is one that the plan asks for.
func (e *Experiment) asksFor(trial Trial) bool {
	task, hasTask := e.tasks[trial.Task]
	arm, hasArm := e.arms[trial.Arm]
	return hasTask && hasArm && trial.Attempt <= task.value.Attempts &&
		e.counts(trial.Task, trial.Grading) && trial.TaskDigest == task.digest && trial.ArmDigest == arm.digest
}
