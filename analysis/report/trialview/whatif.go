package trialview

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// WhatIf is some hand-picked forks, and the trial that they go on from.
type WhatIf struct {
	Experiment string             `json:"experiment"`
	Branch     experiments.Branch `json:"branch"`
	Original   notebook.Trial     `json:"original"`
	Forks      []notebook.Trial   `json:"forks"`
	Spent      *float64           `json:"spent_usd"`
}

// WhatIfOf sets the results of an experiment of hand-picked forks beside their original.
func WhatIfOf(experiment *notebook.Experiment, results notebook.Results) (WhatIf, error) {
	original, err := originalOf(experiment)
	if err != nil {
		return WhatIf{}, fmt.Errorf("finding the original: %w", err)
	}
	forks := slices.Clone(results.Trials)
	slices.SortFunc(forks, func(a, b notebook.Trial) int { return cmp.Compare(a.Attempt, b.Attempt) })
	return WhatIf{Experiment: experiment.Name(), Branch: *results.Plan.Experiment.Branch, Original: original.Trial, Forks: forks, Spent: results.Spent}, nil
}

func originalOf(experiment *notebook.Experiment) (*notebook.Record, error) {
	slot, err := experiment.Original()
	if err != nil {
		return nil, err
	}
	record, err := slot.Record()
	if err == nil && record == nil {
		err = fmt.Errorf("the record of %s is gone", slot.ID)
	}
	return record, err
}

// Write prints the original, and then each fork.
func (w WhatIf) Write(out io.Writer, format view.Format) error {
	return view.Write(out, format, w, w.Document, []view.Field[notebook.Trial]{
		view.ID("id", func(t notebook.Trial) string { return t.ID }),
		view.Text("arm", func(t notebook.Trial) string { return t.Arm }),
		view.Text("outcome", func(t notebook.Trial) string { return string(t.Outcome) }),
		view.Figure("score", func(t notebook.Trial) string { return view.Optional(t.Score) }),
		view.Figure("cost_usd", func(t notebook.Trial) string { return view.Optional(t.Cost) }),
		view.Figure("inherited_usd", func(t notebook.Trial) string { return view.Optional(t.Inherited) }),
	}, w.rows())
}

func (w WhatIf) rows() []notebook.Trial { return append([]notebook.Trial{w.Original}, w.Forks...) }

// Document puts the original and its forks into a table.
func (w WhatIf) Document() view.Document {
	rows := w.rows()
	s := view.Section{
		Sentences: []string{fmt.Sprintf("%s, forked %s.", w.Original.ID, w.Branch)},
		Table: view.Tabulate([]view.Field[notebook.Trial]{
			view.ID("Run", w.label),
			view.Text("Arm", func(t notebook.Trial) string { return t.Arm }),
			view.Text("Outcome", func(t notebook.Trial) string {
				return strings.TrimSpace(view.Words(t.Outcome) + " " + view.Brief(t.Cause))
			}),
			view.Figure("Score", func(t notebook.Trial) string { return view.Shown(t.Score, view.Score, "-") }),
			view.Figure("Turns", func(t notebook.Trial) string { return view.Shown(t.Turns, strconv.Itoa, "") }),
			view.Figure("Cost", func(t notebook.Trial) string { return view.Dollars(t.Cost) }),
			view.Text("Rules fired", func(t notebook.Trial) string { return strings.Join(t.RulesFired, ", ") }),
		}, rows),
		Notes: []string{
			"Turns and cost include what is shared with the original. Really spent: " + view.Dollars(w.Spent) + ".",
			"The point was hand-picked, so these runs enter no verdict, history or leaderboard.",
		},
	}
	if len(w.Forks) > 0 {
		s.Notes = append(s.Notes, "To read one: nightlab show "+w.Forks[0].ID)
	}
	if slices.ContainsFunc(rows, func(t notebook.Trial) bool { return t.Scripted }) {
		s.Notes = append(s.Notes, view.ScriptedNote)
	}
	return view.Document{Sections: []view.Section{s}}
}

func (w WhatIf) label(t notebook.Trial) string {
	if t.ID == w.Original.ID {
		return "original"
	}
	return fmt.Sprint("fork ", t.Attempt)
}
