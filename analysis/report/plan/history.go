package plan

import (
	"cmp"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Source says where a figure comes from.
type Source string

// The sources, from the best to the worst.
const (
	Free      Source = "free" // no model, or a price of 0
	SameArm   Source = "same_arm"
	SameModel Source = "same_model"
	AnyArm    Source = "any_arm"
	Assumed   Source = "assumed"
	Unknown   Source = "unknown"
)

var historic = []Source{SameArm, SameModel, AnyArm}

// Basis counts the tasks whose figure has one source.
type Basis struct {
	Source     Source `json:"source"`
	OtherTasks bool   `json:"other_tasks"` // borrowed from trials of other tasks
	Tasks      int    `json:"tasks"`
}

func addBasis(all []Basis, one Basis) []Basis {
	i := slices.IndexFunc(all, func(b Basis) bool { return b.Source == one.Source && b.OtherTasks == one.OtherTasks })
	if i < 0 {
		i, all = len(all), append(all, one)
	}
	all[i].Tasks++
	return all
}

// past holds the lab's trials that can speak for one arm.
type past struct {
	arm     experiments.Arm
	history notebook.History
	sources map[*experiments.Arm]Source
	trials  []notebook.PastTrial // on any task
}

func pastOf(arm experiments.Arm, history notebook.History, all []notebook.PastTrial) past {
	p := past{arm: arm, history: history, sources: map[*experiments.Arm]Source{}}
	for _, t := range all {
		if _, seen := p.sources[t.ArmPlan]; !seen {
			p.sources[t.ArmPlan] = kinship(arm, *t.ArmPlan)
		}
		if t.Score != nil && t.Scripted == (arm.Model.API == experiments.Scripted) && p.sources[t.ArmPlan] != Unknown {
			p.trials = append(p.trials, t)
		}
	}
	return p
}

func kinship(arm, other experiments.Arm) Source {
	switch {
	case arm.Digest() == other.Digest():
		return SameArm
	case !arm.Agent.UsesModel() || !other.Agent.UsesModel():
		return Unknown
	case arm.Model.ID == other.Model.ID && arm.Model.Script == other.Model.Script:
		return SameModel
	}
	return AnyArm
}

func (p past) from(source Source, trials []notebook.PastTrial) []notebook.PastTrial {
	return lists.Filter(trials, func(t notebook.PastTrial) bool { return p.sources[t.ArmPlan] == source })
}

// reading takes an amount from a past trial, or nil.
type reading func(notebook.PastTrial) *float64

func (read reading) mean(trials []notebook.PastTrial) (float64, bool) {
	known := lists.Filter(lists.Map(trials, read), analysis.KnownAmount)
	return stat.Mean(lists.Map(known, func(x *float64) float64 { return *x }), nil), len(known) > 0
}

// Estimate is what a trial of one arm should use.
type Estimate struct {
	Mean  *float64 `json:"mean"` // nil when unknown
	Basis []Basis  `json:"basis"`

	byTask []float64
}

// estimate takes the closest kin that has the figure at all: on each task itself, or else on others.
func (p past) estimate(planned []tasks.Task, read reading) Estimate {
	for _, source := range historic {
		elsewhere, ok := read.mean(p.from(source, p.trials))
		if !ok {
			continue
		}
		var e Estimate
		for _, task := range planned {
			amount, onTask := read.mean(p.from(source, p.history.Of(task, p.arm)))
			if !onTask {
				amount = elsewhere
			}
			e.byTask, e.Basis = append(e.byTask, amount), addBasis(e.Basis, Basis{Source: source, OtherTasks: !onTask})
		}
		e.Mean = new(stat.Mean(e.byTask, nil))
		return e
	}
	return Estimate{Basis: []Basis{{Source: Unknown, Tasks: len(planned)}}}
}

func (p past) seconds(planned []tasks.Task) Estimate {
	return p.estimate(planned, func(t notebook.PastTrial) *float64 { return t.Seconds })
}

func (p past) cost(planned []tasks.Task) Estimate {
	if price := p.arm.Model.Price; p.arm.Model.API == "" || price != nil && price.Free() {
		return Estimate{Mean: new(0.0), Basis: []Basis{{Source: Free, Tasks: len(planned)}}, byTask: make([]float64, len(planned))}
	}
	return p.estimate(planned, p.repriced)
}

// repriced charges a past trial's tokens at the arm's price. Another model's dollars say nothing.
func (p past) repriced(t notebook.PastTrial) *float64 {
	switch price := p.arm.Model.Price; {
	case price != nil && t.Cost != nil && needsEachRequest(*price) && reflect.DeepEqual(price, t.ArmPlan.Model.Price):
		return t.Cost
	case price != nil && t.InputTokens != nil && t.OutputTokens != nil:
		meanPrompt := *t.InputTokens / max(1, *cmp.Or(t.Turns, new(1)))
		return price.At(meanPrompt).Of(transcript.Usage{Input: *t.InputTokens, Output: *t.OutputTokens, CacheRead: t.CacheReadTokens, CacheWrite: t.CacheWriteTokens})
	case p.sources[t.ArmPlan] == AnyArm:
		return nil
	}
	return t.Cost
}

// needsEachRequest reports whether a trial's total tokens can only estimate its cost.
func needsEachRequest(price experiments.Price) bool {
	return price.Tier != nil || price.CacheWriteHour != nil
}
