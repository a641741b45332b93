package notebook

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Results is what the lab holds about one experiment.
type Results struct {
	// Earlier names, by arm, the experiments that compared it with the same control before this one did.
	Earlier map[string][]string `json:"-"`

	Plan     Plan // the latest revision
	Protocol Protocol
	State    State
	Cause    string   // why it halted, or which budget ran out
	Trials   []Trial  // at most one per id, all of the plan's digests, in no set order
	Unproven []string // the tasks whose solution has not been seen to pass, by name
	Spent    *float64 // all dollars, unfinished trials included; nil when unknown
	Spend    Spend    // the same, keeping the part that is known
	Saved    *float64 // dollars that forked trials inherited; nil when nothing is forked, or it is unknown
}

// Results reads the plan's trials, without opening a finished trial's journal.
func (e *Experiment) Results() (Results, error) {
	return e.Lab.triesBesides(e.Name()).results(e, whole)
}

// LeanResults is Results without the calls per tool, in less time and memory.
func (e *Experiment) LeanResults() (Results, error) {
	return e.Lab.triesBesides(e.Name()).results(e, lean)
}

// OwnResults is LeanResults without the earlier tries, so it reads no other experiment.
func (e *Experiment) OwnResults() (Results, error) { return e.results(lean) }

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
		return nil, badinput.Errorf("%s has no arm %q; %s", e.Name(), arm, listNames(slices.Sorted(maps.Keys(e.arms))))
	}
	results, err := e.results(whole)
	trials := slices.DeleteFunc(results.Trials, func(trial Trial) bool { return arm != "" && trial.Arm != arm })
	slices.SortFunc(trials, func(a, b Trial) int {
		return cmp.Or(cmp.Compare(a.Task, b.Task), cmp.Compare(a.Arm, b.Arm), cmp.Compare(a.Attempt, b.Attempt))
	})
	return trials, err
}

// ScoredSlot is a trial's slot and its result.
type ScoredSlot struct {
	*Slot
	Trial Trial
}

// ScoredSlots is TrialsOf for the scored trials, with their slots.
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
	return e.resultsOfRuns(plans, into)
}

func (e *Experiment) resultsOfRuns(plans []Plan, into decoding) (Results, error) {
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
		superseded = lists.Filter(rows.trials, func(row Trial) bool { return !e.includes(row) })
	}
	results := Results{Plan: e.Plan, State: status.State, Cause: status.Cause, Trials: e.current(rows.trials)}
	results.Protocol = protocolOf(plans, results.Trials, gradedRecords{e.Lab, [][]Trial{superseded, results.Trials}})
	results.Unproven = slices.DeleteFunc(status.Unproven, func(name string) bool { return e.tasks[name].digest == "" })
	if results.setSpend(spend.spent); spend.forked {
		results.Saved = spend.saved.known()
	}
	return results, nil
}

// current picks each planned trial's result, or else its latest invalid record. It overwrites rows.
func (e *Experiment) current(rows []Trial) []Trial {
	trials := rows[:0]
	position := make(map[string]int, len(rows))
	for _, row := range rows {
		if !e.includes(row) {
			continue
		}
		i, seen := position[row.ID]
		switch {
		case !seen:
			position[row.ID] = len(trials)
			trials = append(trials, row)
		case trials[i].Score == nil && (row.Score != nil || row.Ended.After(trials[i].Ended)):
			trials[i] = row
		}
	}
	return trials
}

// includes reports whether trial is one that the plan asks for.
func (e *Experiment) includes(trial Trial) bool {
	task, hasTask := e.tasks[trial.Task]
	arm, hasArm := e.arms[trial.Arm]
	return hasTask && hasArm && trial.Attempt <= task.value.Attempts &&
		e.counts(trial.Task, trial.Grading) && trial.TaskDigest == task.digest && trial.ArmDigest == arm.digest
}

// All reads the results of every experiment but hand-picked forks, by name. Like AllBut and Named, it leaves out Earlier.
func (l *Lab) All() ([]Results, error) { return l.AllBut("") }

// AllBut reads the results of every other experiment, without opening the named one.
func (l *Lab) AllBut(except string) ([]Results, error) {
	opened, err := l.openAllBut(except)
	if err != nil {
		return nil, err
	}
	return resultsOfEach(lists.Filter(opened, func(e *Experiment) bool { return e.Plan.Experiment.Branch == nil }))
}

func resultsOfEach(opened []*Experiment) (all []Results, err error) {
	for _, experiment := range opened {
		results, err := experiment.results(whole)
		if err != nil {
			return nil, err
		}
		all = append(all, results)
	}
	return all, nil
}

// Named reads the results of the named experiments, each once, or of all if none is named.
func (l *Lab) Named(names []string) ([]Results, error) {
	if len(names) == 0 {
		return l.All()
	}
	var opened []*Experiment
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		experiment, err := l.Experiment(name)
		if err != nil {
			return nil, err
		}
		if branch := experiment.Plan.Experiment.Branch; branch != nil {
			return nil, badinput.Errorf("%s holds hand-picked forks of %s, which are no fair sample; leave it out", name, branch.Trial)
		}
		opened = append(opened, experiment)
	}
	return resultsOfEach(opened)
}

// ScoredKeys gives the Key of every slot that has its result under its task's
// current grading. It takes one listing, and opens no record.
func (e *Experiment) ScoredKeys() (map[string]bool, error) {
	files, err := e.dir.Join("trials").List(e.Lab.ctx)
	if err != nil {
		return nil, err
	}
	keys := make(map[string]bool, len(files))
	for _, file := range files {
		if key, scored := e.resultIn(file); scored {
			keys[key] = true
		}
	}
	return keys, nil
}

// resultIn reads a file's name as TASK.ARM.ATTEMPT.HASH, a grading's prefix and json. A task's name may hold dots.
func (e *Experiment) resultIn(file string) (key string, scored bool) {
	for i := range len(file) {
		task := file[:i]
		if _, planned := e.tasks[task]; file[i] != '.' || !planned {
			continue
		}
		key, ok := strings.CutSuffix(file, store.ResultSuffix(e.Plan.Gradings[task]))
		if ok && len(key) > i && e.isKeyEnding(key[i+1:]) {
			return key, true
		}
	}
	return "", false
}

var keyEnding = regexp.MustCompile(`^(.+)\.\d+\.[0-9a-f]{12}$`)

func (e *Experiment) isKeyEnding(text string) bool {
	match := keyEnding.FindStringSubmatch(text)
	return match != nil && e.arms[match[1]].digest != ""
}

// Spend is a sum of costs, some of which may be unknown.
type Spend struct {
	Dollars float64 `json:"dollars"` // the known part
	Unknown bool    `json:"unknown,omitempty"`
}

// Add counts one more cost; nil is an unknown one.
func (s *Spend) Add(cost *float64) {
	if cost == nil {
		s.Unknown = true
		return
	}
	s.Dollars += *cost
}

// known is nil if any part is unknown.
func (s Spend) known() *float64 {
	if s.Unknown {
		return nil
	}
	return &s.Dollars
}

func (r *Results) setSpend(spend Spend) { r.Spend, r.Spent = spend, spend.known() }

// spendTotals keeps what was really spent apart from what forked trials inherited.
type spendTotals struct {
	spent, saved Spend
	forked       bool
}

// addTrial counts the trial with that key, whose cost is nil if any reply's is unknown.
func (a *spendTotals) addTrial(e *Experiment, key string, used transcript.Measures, fork *Fork) error {
	a.add(used.Cost, fork)
	a.spent.Dollars += used.Discarded.Cost
	if used.Cost != nil || e.Plan.Experiment.Budget.Cost == 0 {
		return nil
	}
	// The other replies still count against a budget, and only the journals have their cost.
	tickets, err := (&Slot{Key: key, experiment: e}).Transcripts()
	for _, ticket := range tickets {
		a.spent.Dollars += ticket.DollarsPaid()
	}
	return err
}

func (a *spendTotals) add(cost *float64, fork *Fork) {
	if fork != nil {
		a.forked = true
		if a.saved.Add(fork.Cost); cost != nil && fork.Cost != nil {
			cost = new(*cost - *fork.Cost)
		}
	}
	a.spent.Add(cost)
}

func (e *Experiment) spend(rows indexRows) (spendTotals, error) {
	var spend spendTotals
	scored := make(map[string]bool, len(rows.files))
	for i, row := range rows.trials {
		if row.Score != nil && e.counts(row.Task, row.Grading) {
			key := strings.TrimSuffix(rows.files[i], store.ResultSuffix(row.Grading))
			scored[key] = true
			if err := spend.addTrial(e, key, row.Measures, row.Fork); err != nil {
				return spend, fmt.Errorf("adding up spend: %w", err)
			}
		}
	}
	keys, err := e.dir.Join("work").List(e.Lab.ctx)
	if err != nil {
		return spend, err
	}
	for _, key := range keys {
		if scored[key] {
			continue
		}
		slot := &Slot{Key: key, experiment: e}
		measures, err := slot.Measures()
		fork, forkErr := slot.Fork()
		err = errors.Join(err, forkErr)
		if err == nil && (measures.Turns == nil || *measures.Turns > 0 || measures.Cost != nil || measures.Discarded != (transcript.Discarded{})) {
			err = spend.addTrial(e, key, measures, fork)
		}
		if err != nil {
			return spend, fmt.Errorf("adding up spend: %w", err)
		}
	}
	return spend, nil
}
