// Package tryrule says what a stopping rule would have done to stored trials.
package tryrule

import (
	"errors"
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/referee"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Result is what a condition would have done to an experiment.
type Result struct {
	When     string `json:"when"`
	Trials   int    `json:"trials"`             // that it was tried on
	Unknown  int    `json:"unknown"`            // left out: they lack a transcript, or a figure that it needs
	Unscored int    `json:"unscored,omitempty"` // among Trials: imported with no score
	Fired    int    `json:"fired"`              // trials
	Passes   int    `json:"passes"`             // trials that scored above 0
	CutShort int    `json:"passes_cut_short"`
	Saving
	Scripted bool     `json:"scripted"`
	Firings  []Firing `json:"firings"`

	lacking error // why the latest trial with a transcript was left out
}

// Saving is what came after a firing, in its ticket. A figure is nil when unknown.
type Saving struct {
	Turns   int      `json:"turns_saved"`
	Seconds *float64 `json:"seconds_saved"`
	Cost    *float64 `json:"cost_usd_saved"`
}

// Firing is where the condition first held in one trial.
type Firing struct {
	Trial  string   `json:"trial"`
	Score  *float64 `json:"score"` // nil for an imported trial that has none
	Ticket int      `json:"ticket"`
	Turn   int      `json:"turn"`
	// EditsLost counts the edits that a stop would have prevented; nil when unknown.
	EditsLost *int `json:"edits_lost"`
	// CutShort says that the trial scored above 0, and the agent had not finished.
	CutShort bool `json:"cut_short"`
	Saving        // over all the tickets in which it fired
}

// New begins a result with no trials.
func New(when string) *Result {
	return &Result{When: when, Saving: noSaving(), Firings: []Firing{}}
}

func noSaving() Saving { return Saving{Seconds: new(0.0), Cost: new(0.0)} }

// Try replays one trial. A ticket is nil if its transcript is missing.
func (r *Result) Try(condition *rules.Condition, trial notebook.Trial, tickets []*transcript.Transcript, budget tasks.Budget) error {
	firing := Firing{Trial: trial.ID, Score: trial.Score, EditsLost: new(0), Saving: noSaving()}
	if len(tickets) == 0 || slices.Contains(tickets, nil) {
		r.Unknown++
		return nil
	}
	for i, ticket := range tickets {
		turn, fired, err := referee.Replay(ticket, i+1, budget, condition)
		if errors.Is(err, referee.ErrUnknown) {
			r.Unknown++
			r.lacking = errors.Unwrap(err)
			return nil
		}
		if err != nil {
			return err
		}
		if fired {
			firing.add(i+1, turn, ticket, condition.BeforeCall())
		}
	}
	r.Trials++
	r.Scripted = r.Scripted || trial.Scripted
	if firing.Score == nil {
		r.Unscored++
	} else if *firing.Score > 0 {
		r.Passes++
	}
	if firing.Turn > 0 {
		r.Fired++
		r.add(firing.Saving)
		r.Firings = append(r.Firings, firing)
	}
	if firing.CutShort {
		r.CutShort++
	}
	return nil
}

func (f *Firing) add(ticket, turn int, whole *transcript.Transcript, beforeCall bool) {
	if f.Turn == 0 {
		f.Ticket, f.Turn = ticket, turn
	}
	all := whole.Measures()
	sofar := transcript.FromTurns("", whole.Turns[:turn], "", whole.Gaps).Measures()
	f.Saving.add(Saving{Turns: len(whole.Turns) - turn, Seconds: less(all.Seconds, sofar.Seconds), Cost: less(all.Cost, sofar.Cost)})
	if beforeCall {
		sofar = transcript.FromTurns("", whole.Turns[:turn-1], "", whole.Gaps).Measures()
	}
	f.EditsLost = transcript.Plus(f.EditsLost, less(all.Edits, sofar.Edits))
	f.CutShort = f.CutShort || f.Score != nil && *f.Score > 0 && (beforeCall || turn < len(whole.Turns))
}

func (s *Saving) add(more Saving) {
	s.Turns += more.Turns
	s.Seconds, s.Cost = transcript.Plus(s.Seconds, more.Seconds), transcript.Plus(s.Cost, more.Cost)
}

func less[N int | float64](a, b *N) *N {
	if b == nil {
		return nil
	}
	return transcript.Plus(a, new(-*b))
}
