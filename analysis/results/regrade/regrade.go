// Package regrade says what a regrade changed.
package regrade

import (
	"cmp"
	"math"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Input is an experiment's results before and after a regrade.
type Input struct {
	Before, After notebook.Results
	Edits         []notebook.Edit
	DryRun, Rerun bool
}

// Result is what the regrade command reports.
type Result struct {
	Experiment string          `json:"experiment"`
	Regraded   bool            `json:"regraded"` // false if there was nothing to do
	DryRun     bool            `json:"dry_run"`
	Scripted   bool            `json:"scripted"`
	Edits      []notebook.Edit `json:"edits"`
	Moved      []Move          `json:"moved"`
	Reopened   []string        `json:"reopened"` // the moved trials that have tickets still to work
	Arms       []Arm           `json:"arms"`     // each arm under each scoring
}

// Move is a trial whose score changed. A score is nil if the trial was unfinished or invalid.
type Move struct {
	Trial        string   `json:"trial"`
	Before       *float64 `json:"before"`
	After        *float64 `json:"after"`
	FailedBefore int      `json:"failed_ticket_before,omitempty"`
	FailedAfter  int      `json:"failed_ticket_after,omitempty"`
}

// Scoring is a way of counting a trial.
type Scoring string

// The scorings. Reports use the first; the other two are binary.
const (
	Fractional     Scoring = "fractional"
	RequiredPassed Scoring = "required_passed"
	FullScore      Scoring = "full_score"
)

// Arm is one arm under one scoring.
type Arm struct {
	Name    string     `json:"name"`
	Scoring Scoring    `json:"scoring"`
	Before  ArmSummary `json:"before"`
	After   ArmSummary `json:"after"`
}

// ArmSummary is an arm's score, rank and verdict. The control has no verdict.
type ArmSummary struct {
	Trials    int                 `json:"trials"` // with a score
	Mean      *float64            `json:"mean"`
	Interval  *analysis.Interval  `json:"interval"`
	Rank      int                 `json:"rank,omitempty"` // equal means have the same rank
	Verdict   analysis.Verdict    `json:"verdict,omitempty"`
	Direction *analysis.Direction `json:"direction,omitempty"`
}

// Build compares the results before and after.
func Build(o Input) Result {
	r := Result{
		Experiment: o.Before.Plan.Experiment.Name, Regraded: len(o.Edits) > 0 || o.Rerun, DryRun: o.DryRun,
		Edits: lists.OrEmpty(o.Edits), Moved: o.moves(), Reopened: o.Reopened(),
		Scripted: slices.ContainsFunc(o.Before.Trials, func(t notebook.Trial) bool { return t.Scripted }),
	}
	for _, scoring := range []Scoring{Fractional, RequiredPassed, FullScore} {
		before := summarize(o.Before, scoring)
		after := before
		if r.Regraded {
			after = summarize(o.After, scoring)
		}
		for i, arm := range o.Before.Plan.Experiment.Arms {
			r.Arms = append(r.Arms, Arm{Name: arm.Name, Scoring: scoring, Before: before[i], After: after[i]})
		}
	}
	return r
}

// Reopened names the trials that had a score, and now have tickets still to work.
func (o Input) Reopened() []string {
	return lists.Map(lists.Filter(o.moves(), func(m Move) bool { return m.After == nil }), func(m Move) string { return m.Trial })
}

func (o Input) moves() []Move {
	byTrial := map[string]Move{}
	for _, t := range o.Before.Trials {
		byTrial[t.ID] = Move{Trial: t.ID, Before: t.Score, FailedBefore: t.FailedTicket}
	}
	for _, t := range o.After.Trials {
		m := byTrial[t.ID]
		m.Trial, m.After, m.FailedAfter = t.ID, t.Score, t.FailedTicket
		byTrial[t.ID] = m
	}
	moved := []Move{}
	for _, m := range byTrial {
		if !same(m.Before, m.After) || m.FailedBefore != m.FailedAfter {
			moved = append(moved, m)
		}
	}
	slices.SortFunc(moved, func(a, b Move) int { return cmp.Compare(a.Trial, b.Trial) })
	return moved
}

// same ignores rounding errors, which depend on the order of summing.
func same(a, b *float64) bool {
	if a == nil || b == nil {
		return a == b
	}
	return math.Abs(*a-*b) < 1e-9
}

// summarize gives a summary of each arm, in the plan's order.
func summarize(results notebook.Results, scoring Scoring) []ArmSummary {
	results.Trials = lists.Map(results.Trials, scoring.rescored)
	built := report.Build(results)
	return lists.Map(built.Arms, func(arm report.Arm) ArmSummary {
		s := ArmSummary{Trials: arm.Scored(), Mean: arm.Mean, Interval: arm.Interval}
		if arm.Mean != nil {
			s.Rank = 1 + len(lists.Filter(built.Arms, func(other report.Arm) bool {
				return other.Mean != nil && *other.Mean > *arm.Mean && !same(other.Mean, arm.Mean)
			}))
		}
		for _, c := range built.Comparisons {
			if c.Arm == arm.Name {
				s.Verdict, s.Direction = c.Verdict, c.Direction
			}
		}
		return s
	})
}

func (s Scoring) rescored(t notebook.Trial) notebook.Trial {
	switch {
	case t.Score == nil || s == Fractional:
	case *t.Score == 1 || s == RequiredPassed && t.FailedTicket == 0:
		t.Score = new(1.0)
	default:
		t.Score = new(0.0)
	}
	return t
}
