package plan

import (
	"cmp"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook/pooling"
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

var historySources = []Source{SameArm, SameModel, AnyArm}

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

// armHistory holds the lab's trials that can be used to estimate one arm.
type armHistory struct {
	arm     experiments.Arm
	history pooling.History
	sources map[*experiments.Arm]Source
	trials  []pooling.PastTrial // on any task
}

func armHistoryOf(arm experiments.Arm, history pooling.History, all []pooling.PastTrial) armHistory {
	p := armHistory{arm: arm, history: history, sources: map[*experiments.Arm]Source{}}
	for _, t := range all {
		if _, seen := p.sources[t.ArmPlan]; !seen {
			p.sources[t.ArmPlan] = similarity(arm, *t.ArmPlan)
		}
		if t.Score != nil && t.Scripted == (arm.Model.API == experiments.Scripted) && p.sources[t.ArmPlan] != Unknown {
			p.trials = append(p.trials, t)
		}
	}
	return p
}

func similarity(arm, other experiments.Arm) Source {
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

func (p armHistory) from(source Source, trials []pooling.PastTrial) []pooling.PastTrial {
	return lists.Filter(trials, func(t pooling.PastTrial) bool { return p.sources[t.ArmPlan] == source })
}

// reading gets an amount from a past trial, or nil if it is unknown.
type reading func(pooling.PastTrial) *float64

func (read reading) mean(trials []pooling.PastTrial) (float64, bool) {
	known := lists.Filter(lists.Map(trials, read), analysis.KnownAmount)
	return stat.Mean(lists.Map(known, func(x *float64) float64 { return *x }), nil), len(known) > 0
}

// Estimate is what a trial of one arm should use.
type Estimate struct {
	Mean  *float64 `json:"mean"` // nil when unknown
	Basis []Basis  `json:"basis"`

	byTask []float64
}

// estimate uses the most similar arms that have the figure. A task that they never ran gets their mean over all tasks.
func (p armHistory) estimate(planned []tasks.Task, read reading) Estimate {
	for _, source := range historySources {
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

func (p armHistory) seconds(planned []tasks.Task) Estimate {
	return p.estimate(planned, func(t pooling.PastTrial) *float64 { return t.Seconds })
}

func (p armHistory) cost(planned []tasks.Task) Estimate {
	if price := p.arm.Model.Price; p.arm.Model.API == "" || price != nil && price.Free() {
		return Estimate{Mean: new(0.0), Basis: []Basis{{Source: Free, Tasks: len(planned)}}, byTask: make([]float64, len(planned))}
	}
	return p.estimate(planned, p.repriced)
}

// repriced charges a past trial's tokens at the arm's price. What another model cost is never used.
func (p armHistory) repriced(t pooling.PastTrial) *float64 {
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
