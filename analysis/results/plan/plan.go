// Package plan says what an experiment will take and what it can detect, before it runs.
package plan

import (
	"cmp"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/power"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/pooling"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Request is an experiment to plan, with what the lab knows.
type Request struct {
	Own     notebook.Results   // the experiment as its file has it, with the trials that it has so far
	Seconds float64            // how long it has run
	Lab     []notebook.Results // history
	Limit   Limit              // what may still be spent, in place of the file's own budget
	Effect  float64            // in place of the design's, unless zero
}

// Limit caps cost and time. A nil field means no limit.
type Limit struct {
	Dollars *float64 `json:"usd"`
	Hours   *float64 `json:"hours"`
}

// Plan is what the plan command reports. What is unknown is nil.
type Plan struct {
	Experiment  string      `json:"experiment"`
	Concurrency int         `json:"concurrency"`
	Effect      float64     `json:"effect"`
	Scripted    bool        `json:"scripted"`
	Looks       int         `json:"looks"`             // the most further looks that any comparison allows for
	Repeats     []string    `json:"repeats,omitempty"` // why arms are run that the file does not have
	Spent       *float64    `json:"spent_usd"`
	Size                    // as written; for a sequential design, the most it can take
	Sequential  *Sequential `json:"sequential,omitempty"`
	LeftOut     []string    `json:"tasks_left_out,omitempty"` // left out because of their history
	Needed      *Size       `json:"needed"`                   // the attempts that detect the effect; nil if none do, or if a sequential design has enough
	MoreTasks   *Size       `json:"needed_with_more_tasks"`   // nil if the plan has enough
	Budget      *Budget     `json:"budget"`                   // nil without one
	Most        Limit       `json:"at_most"`                  // if every trial left ran to its limits
	Noise       Noise       `json:"noise"`
	Arms        []Arm       `json:"arms"`
	Warnings    []string    `json:"warnings"`

	Goal    experiments.Goal `json:"goal,omitempty"`
	Changes []string         `json:"changes,omitempty"` // Arms is then the two sides of a mirrored pair
}

// Arm is what one trial of an arm should use.
type Arm struct {
	Name     string   `json:"name"`
	Cost     Estimate `json:"cost_usd"`
	Seconds  Estimate `json:"seconds"`
	Forked   bool     `json:"forked,omitempty"`
	WhyWhole string   `json:"not_forked_because,omitempty"`

	Price       *experiments.Price      `json:"price,omitempty"`
	PriceSource experiments.PriceSource `json:"price_source,omitzero"`
	priceWords  string                  // empty unless the model is a vendor's
}

// Budget is what a limit buys.
type Budget struct {
	Limit
	FromFile bool  `json:"from_file"` // what is left of the file's own budget, which never adds attempts
	Buys     *Size `json:"buys"`      // nil if a trial's cost or time is unknown
}

// Build plans an experiment.
func Build(request Request) Plan {
	e := request.Own.Plan.Experiment
	history, all := pooling.HistoryOf(request.Lab), pooling.Past(request.Lab)
	histories := lists.Map(e.Arms, func(arm experiments.Arm) armHistory { return armHistoryOf(arm, history, all) })
	p := Plan{
		Experiment:  e.Name,
		Concurrency: e.Concurrency,
		Effect:      cmp.Or(request.Effect, e.Design.Effect),
		Scripted:    slices.ContainsFunc(e.Settings(), func(arm experiments.Arm) bool { return arm.Model.API == experiments.Scripted }),
		Spent:       request.Own.Spent,
		Arms:        lists.Map(histories, func(p armHistory) Arm { return planArm(e, p) }),
		LeftOut:     e.Screening.LeftOut,
		Looks:       mostLooks(request.Own),
		Repeats:     e.WhyRepeats(),
		Goal:        e.Design.Goal,
	}
	if e.Changes != nil {
		p.Changes = e.Changes.Names()
	}
	simulator := power.Simulator{
		Arms: len(e.Compared()), Looks: p.Looks, Paired: e.Changes != nil || slices.ContainsFunc(p.Arms, func(arm Arm) bool { return arm.Forked }),
		Goal: p.Goal, CostLimit: relativeCostLimit(e, p.Arms[stopping.Control]),
	}
	simulator.Pairs, p.Noise = pairsWithinModels(e, histories, p.Effect)
	s := newSizer(request.Own, &p, simulator)
	p.Size, p.Most = s.size(s.written()), s.most()
	if e.Design.IsSequential() {
		p.Sequential = s.sequential()
	}
	if p.Sequential != nil && s.canFind(p.Tasks) {
		p.Power = &p.Sequential.Gain.Better
	} else {
		p.Size = *s.withPower(p.Size)
	}
	p.Needed, p.MoreTasks = s.withEnoughAttempts(), s.withEnoughTasks()
	if budget := request.budget(); budget.Limit != (Limit{}) {
		budget.Buys = s.within(budget)
		p.Budget = &budget
	}
	p.Warnings = append(p.warnings(), stopping.Warnings(e)...)
	return p
}

// relativeCostLimit is the most that a trial can cost, over the control's mean. It is 0 without a limit.
func relativeCostLimit(e experiments.Experiment, control Arm) float64 {
	mean := control.Cost.Mean
	if e.Design.Cost == experiments.Time {
		mean = control.Seconds.Mean
	}
	switch limit := e.CostLimit(); {
	case limit == 0:
		return 0
	case mean == nil || *mean == 0:
		return analysis.OutlierFactor
	case e.CostLimitIsDefault() && !e.Design.IsSequential():
		return min(analysis.OutlierFactor, max(1, limit / *mean))
	default:
		return max(1, limit / *mean)
	}
}

func mostLooks(own notebook.Results) int {
	tries := 0
	for _, earlier := range own.Earlier {
		tries = max(tries, len(earlier))
	}
	return own.Protocol.Looks() + tries
}

func planArm(e experiments.Experiment, p armHistory) Arm {
	model := p.arm.Model
	arm := Arm{Name: p.arm.Name, Cost: p.cost(e.Tasks), Seconds: p.seconds(e.Tasks), Price: model.Price, PriceSource: model.PriceSource}
	arm.Forked, arm.WhyWhole = e.Forks(p.arm.Name)
	if model.Hosted() || model.PriceSource != (experiments.PriceSource{}) {
		arm.priceWords = model.DescribePrice()
	}
	return arm
}

func (r Request) budget() Budget {
	if r.Limit != (Limit{}) {
		return Budget{Limit: r.Limit}
	}
	own, left := r.Own.Plan.Experiment.Budget, Budget{FromFile: true}
	if own.Cost > 0 {
		left.Dollars = new(max(0, own.Cost-*cmp.Or(r.Own.Spent, new(0.0))))
	}
	if own.Time > 0 {
		left.Hours = new(max(0, own.Time.Seconds()-r.Seconds) / secondsPerHour)
	}
	return left
}
