// Package tryrule says what a stopping rule would have done to stored trials.
package tryrule

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/experiments/ruleeval"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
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

	lastUnknown error // why the latest trial with a transcript was left out
}

// Saving is what the rest of a ticket used after a firing, which a stop would have saved. A figure is nil when unknown.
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

func noSaving() Saving { return Saving{Seconds: new(0.0), Cost: new(0.0)} }

// try replays one trial. A ticket is nil if its transcript is missing.
func (r *Result) try(condition *rules.Condition, trial notebook.Trial, tickets []*transcript.Transcript, budget tasks.Budget) error {
	firing := Firing{Trial: trial.ID, Score: trial.Score, EditsLost: new(0), Saving: noSaving()}
	if len(tickets) == 0 || slices.Contains(tickets, nil) {
		r.Unknown++
		return nil
	}
	for i, ticket := range tickets {
		turn, fired, err := ruleeval.Replay(ticket, i+1, budget, condition)
		if errors.Is(err, ruleeval.ErrUnknown) {
			r.Unknown++
			r.lastUnknown = errors.Unwrap(err)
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
	f.Saving.add(Saving{Turns: len(whole.Turns) - turn, Seconds: minus(all.Seconds, sofar.Seconds), Cost: minus(all.Cost, sofar.Cost)})
	if beforeCall {
		sofar = transcript.FromTurns("", whole.Turns[:turn-1], "", whole.Gaps).Measures()
	}
	f.EditsLost = transcript.Plus(f.EditsLost, minus(all.Edits, sofar.Edits))
	f.CutShort = f.CutShort || f.Score != nil && *f.Score > 0 && (beforeCall || turn < len(whole.Turns))
}

func (s *Saving) add(more Saving) {
	s.Turns += more.Turns
	s.Seconds, s.Cost = transcript.Plus(s.Seconds, more.Seconds), transcript.Plus(s.Cost, more.Cost)
}

func minus[N int | float64](a, b *N) *N {
	if b == nil {
		return nil
	}
	return transcript.Plus(a, new(-*b))
}

// On tries a condition on the stored trials of one arm, or of all if arm is empty.
func On(experiment *notebook.Experiment, arm, when string) (*Result, error) {
	condition, err := rules.Compile(when)
	if err != nil {
		return nil, err
	}
	result := &Result{When: when, Saving: noSaving(), Firings: []Firing{}}
	if experiment.Imported() {
		return result, imports.WithArchive(experiment, func(archive *imports.Archive) error {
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
			err = result.try(condition, scored.Trial, tickets, scored.Task.Budget)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", scored.Trial.ID, err)
		}
	}
	return result, nil
}

// tryImported takes trials with no score too, since a trajectory alone never has one.
func (r *Result) tryImported(condition *rules.Condition, experiment *notebook.Experiment, archive *imports.Archive, arm string) error {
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
			err = r.try(condition, trial, lists.Map(tickets, func(d imports.Detail) *transcript.Transcript { return d.Transcript }), tasks.Budget{})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", trial.ID, err)
		}
	}
	return nil
}

// Write writes the result. As CSV it has one row per trial in which the condition held.
func (r *Result) Write(w io.Writer, format render.Format) error {
	return render.Write(w, format, r, r.document, csvFields, r.Firings)
}

func (r *Result) document() render.Document {
	tried := render.Plural(r.Trials, "scored trial")
	if r.Unscored > 0 {
		tried = fmt.Sprintf("%s (%d with no score)", render.Plural(r.Trials, "trial"), r.Unscored)
	}
	s := render.Section{Table: render.Tabulate(columns, r.Firings), Scripted: r.Scripted, Sentences: []string{
		fmt.Sprintf("`%s` would have fired in %d of %s.", r.When, r.Fired, tried),
	}}
	if r.Trials == 0 {
		s.Sentences = []string{fmt.Sprintf("`%s` could not be tried on any trial.", r.When)}
	}
	if r.Fired > 0 {
		harm := ""
		if r.Passes > 0 {
			harm = fmt.Sprintf("cut short %d of the %d that scored above 0, and ", r.CutShort, r.Passes)
		}
		s.Sentences = append(s.Sentences, fmt.Sprintf(
			"As a stop it would have %ssaved %s, %s of agent time and %s.",
			harm, render.Plural(r.Turns, "turn"), render.Shown(r.Seconds, render.Duration, "an unknown amount"),
			render.Shown(r.Cost, func(x float64) string { return render.Dollars(&x) }, "an unknown cost")))
		s.Notes = append(s.Notes, "Savings are the rest of each ticket in which it fired. A stop keeps a pass that loses no edit.",
			"Only a run can show how a model answers a message.")
	}
	if r.Unknown > 0 {
		s.Notes = append(s.Notes, "Left out, for want of a transcript or of a figure that the condition needs: "+render.Plural(r.Unknown, "trial")+".")
	}
	if r.lastUnknown != nil {
		s.Notes = append(s.Notes, "About the condition: "+r.lastUnknown.Error()+".")
	}
	return render.Document{Sections: []render.Section{s}}
}

var columns = []render.Field[Firing]{
	render.ID("Trial", func(f Firing) string { return f.Trial }),
	render.Figure("Score", func(f Firing) string { return render.Shown(f.Score, render.Score, "-") }),
	render.Figure("Ticket", func(f Firing) string { return strconv.Itoa(f.Ticket) }),
	render.Figure("Turn", func(f Firing) string { return strconv.Itoa(f.Turn) }),
	render.Figure("Turns saved", func(f Firing) string { return strconv.Itoa(f.Turns) }),
	render.Figure("Time", func(f Firing) string { return render.Shown(f.Seconds, render.Duration, "unknown") }),
	render.Figure("Cost", func(f Firing) string { return render.Dollars(f.Cost) }),
	render.Figure("Edits lost", func(f Firing) string { return render.Shown(f.EditsLost, strconv.Itoa, "unknown") }),
}

var csvFields = []render.Field[Firing]{
	render.ID("trial", func(f Firing) string { return f.Trial }),
	render.Figure("score", func(f Firing) string { return render.Optional(f.Score) }),
	render.Figure("ticket", func(f Firing) string { return strconv.Itoa(f.Ticket) }),
	render.Figure("turn", func(f Firing) string { return strconv.Itoa(f.Turn) }),
	render.Figure("turns_saved", func(f Firing) string { return strconv.Itoa(f.Turns) }),
	render.Figure("seconds_saved", func(f Firing) string { return render.Optional(f.Seconds) }),
	render.Figure("cost_usd_saved", func(f Firing) string { return render.Optional(f.Cost) }),
	render.Figure("edits_lost", func(f Firing) string { return render.Shown(f.EditsLost, strconv.Itoa, "") }),
	render.Text("cut_short", func(f Firing) string { return strconv.FormatBool(f.CutShort) }),
}
