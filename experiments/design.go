package experiments

import (
	"cmp"
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

// Design says how trials become a verdict.
type Design struct {
	Kind   DesignKind `json:"kind"`
	Effect float64    `json:"effect"`           // the smallest difference worth acting on; default 0.10
	Pass   float64    `json:"pass,omitempty"`   // the lowest score that passes; zero means 1
	Screen bool       `json:"screen,omitempty"` // leave out tasks that earlier trials nearly always failed or passed
	Fork   bool       `json:"fork,omitempty"`   // arms share the control's work until they would differ from it
	Harm   Harm       `json:"harm,omitempty"`   // empty in fixed designs, and in sequential ones stored by releases without this setting
	Goal   Goal       `json:"goal,omitempty"`   // empty for the default, which is to find arms that score better
	Cost   CostUnit   `json:"cost,omitempty"`   // empty unless the file sets it, or cost gets a verdict
}

// Goal is the question that an experiment asks of its arms.
type Goal string

// The goals.
const (
	Better  Goal = "better"
	Cheaper Goal = "cheaper" // no worse by the effect, and cheaper
	Best    Goal = "best"    // the one arm that gains most
)

// CostUnit is what a verdict on cost is about.
type CostUnit string

// The units.
const (
	Dollars CostUnit = "dollars"
	Time    CostUnit = "time"
)

// Limit is the most that a budget lets one trial of the task cost, in dollars or seconds. It is zero without a limit.
func (u CostUnit) Limit(task tasks.Task) (limit float64) {
	if u != Time {
		return task.Budget.TrialCost
	}
	for n := range task.Tickets {
		limit += task.At(n + 1).Budget.TicketTime.Seconds()
	}
	return limit
}

// CostLimitIsDefault reports whether the limit is only the time that every ticket has unless a file says otherwise.
func (e Experiment) CostLimitIsDefault() bool {
	return e.Design.Cost == Time && e.StatedCostLimit == 0 &&
		!slices.ContainsFunc(e.Tasks, func(task tasks.Task) bool { return task.Budget.TicketTime != defaultTicketTime })
}

// CostLimit is the most that any trial can cost. It is zero if some task has no limit.
func (e Experiment) CostLimit() (most float64) {
	unit := e.Design.Cost
	if e.StatedCostLimit > 0 || slices.ContainsFunc(e.Tasks, func(task tasks.Task) bool { return unit.Limit(task) == 0 }) {
		return e.StatedCostLimit
	}
	for _, task := range e.Tasks {
		most = max(most, unit.Limit(task))
	}
	return most
}

// Harm says what a sequential design does with an arm that is unlikely to gain.
type Harm string

// The choices.
const (
	TestHarm   Harm = "test"   // go on until a loss is shown or ruled out
	IgnoreHarm Harm = "ignore" // drop the arm at once
)

// DesignKind is the stopping policy of an experiment.
type DesignKind string

// The kinds.
const (
	Fixed      DesignKind = "fixed"      // runs every planned trial
	Sequential DesignKind = "sequential" // stops each arm once the evidence allows; attempts are a cap
)

// IsSequential reports whether the design stops on its evidence.
func (d Design) IsSequential() bool { return d.Kind == Sequential }

// PassScore is Pass with its default filled in.
func (d Design) PassScore() float64 { return cmp.Or(d.Pass, 1) }
