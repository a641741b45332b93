package trialview

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// WhatIf is the result of `nightlab fork`: the forks, and the trial that they continue.
type WhatIf struct {
	Experiment string             `json:"experiment"`
	Branch     experiments.Branch `json:"branch"`
	Original   notebook.Trial     `json:"original"`
	Forks      []notebook.Trial   `json:"forks"`
	Spent      *float64           `json:"spent_usd"`
}

// WhatIfOf reads the original trial of an experiment that `nightlab fork` made.
func WhatIfOf(experiment *notebook.Experiment, results notebook.Results) (WhatIf, error) {
	var original *notebook.Record
	slot, err := experiment.Original()
	if err == nil {
		original, err = slot.Record()
	}
	if err == nil && original == nil {
		err = fmt.Errorf("the record of %s is gone", slot.ID)
	}
	if err != nil {
		return WhatIf{}, fmt.Errorf("finding the original: %w", err)
	}
	forks := slices.Clone(results.Trials)
	slices.SortFunc(forks, func(a, b notebook.Trial) int { return cmp.Compare(a.Attempt, b.Attempt) })
	return WhatIf{Experiment: experiment.Name(), Branch: *results.Plan.Experiment.Branch, Original: original.Trial, Forks: forks, Spent: results.Spent}, nil
}

// Write prints the original, and then each fork.
func (w WhatIf) Write(out io.Writer, format render.Format) error {
	return render.Write(out, format, w, w.Document, []render.Field[notebook.Trial]{
		render.ID("id", func(t notebook.Trial) string { return t.ID }),
		render.Text("arm", func(t notebook.Trial) string { return t.Arm }),
		render.Text("outcome", func(t notebook.Trial) string { return string(t.Outcome) }),
		render.Figure("score", func(t notebook.Trial) string { return render.Optional(t.Score) }),
		render.Figure("cost_usd", func(t notebook.Trial) string { return render.Optional(t.Cost) }),
		render.Figure("inherited_usd", func(t notebook.Trial) string { return render.Optional(t.Inherited) }),
	}, w.rows())
}

func (w WhatIf) rows() []notebook.Trial { return append([]notebook.Trial{w.Original}, w.Forks...) }

// Document puts the original and its forks into a table.
func (w WhatIf) Document() render.Document {
	rows := w.rows()
	s := render.Section{
		Sentences: []string{fmt.Sprintf("%s, forked %s.", w.Original.ID, w.Branch)},
		Table: render.Tabulate([]render.Field[notebook.Trial]{
			render.ID("Run", w.label),
			render.Text("Arm", func(t notebook.Trial) string { return t.Arm }),
			render.Text("Outcome", func(t notebook.Trial) string {
				return strings.TrimSpace(render.Words(t.Outcome) + " " + render.Brief(t.Cause))
			}),
			render.Figure("Score", func(t notebook.Trial) string { return render.Shown(t.Score, render.Score, "-") }),
			render.Figure("Turns", func(t notebook.Trial) string { return render.Shown(t.Turns, strconv.Itoa, "") }),
			render.Figure("Cost", func(t notebook.Trial) string { return render.Dollars(t.Cost) }),
			render.Text("Rules fired", func(t notebook.Trial) string { return strings.Join(t.RulesFired, ", ") }),
		}, rows),
		Notes: []string{
			"Turns and cost include what is shared with the original. Really spent: " + render.Dollars(w.Spent) + ".",
			"The point was hand-picked, so these runs enter no verdict, history or leaderboard.",
		},
		Scripted: slices.ContainsFunc(rows, func(t notebook.Trial) bool { return t.Scripted }),
	}
	if len(w.Forks) > 0 {
		s.Notes = append(s.Notes, "To read one: nightlab show "+w.Forks[0].ID)
	}
	return render.Document{Sections: []render.Section{s}}
}

func (w WhatIf) label(t notebook.Trial) string {
	if t.ID == w.Original.ID {
		return "original"
	}
	return fmt.Sprint("fork ", t.Attempt)
}
