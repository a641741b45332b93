package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Use is how much of a resource one trial took.
type Use struct {
	Task   string
	Amount *float64 // unknown unless it is a KnownAmount
	Capped bool     // a limit ended the trial, so it might have taken more
}

// KnownAmount reports whether there is an amount, and it is finite and not negative.
func KnownAmount(amount *float64) bool {
	return amount != nil && *amount >= 0 && !math.IsInf(*amount, 0)
}

// Unit says how a resource is measured.
type Unit int

// The units.
const (
	Quantity Unit = iota // dollars or seconds; a zero leaves no ratio
	Count                // turns or calls; compared after adding one, so zero is fine
)

// Ratio is an arm's typical use over the control's: a ratio of geometric means.
type Ratio struct {
	Ratio         float64   `json:"ratio"`
	Interval      *Interval `json:"interval"` // nil without any spread, or when limits ended most of a side
	P             float64   `json:"p"`
	Method        Method    `json:"method"`
	ArmCapped     float64   `json:"arm_capped"` // the share of trials that a limit ended
	ControlCapped float64   `json:"control_capped"`
}

// MeanUse weighs every task the same. It reports false without uses, or if any is unknown.
func MeanUse(uses []Use) (float64, bool) {
	if len(uses) == 0 || slices.ContainsFunc(uses, Use.unknown) {
		return 0, false
	}
	return taskMean(amounts(uses, func(amount float64) float64 { return amount }).cells()), true
}

// CompareUse compares two arms on their shared tasks. It reports false if there
// are none, if any amount is unknown, or if a Quantity is zero.
func CompareUse(arm, control []Use, unit Unit) (Ratio, bool) {
	unfit := func(u Use) bool { return u.unknown() || unit == Quantity && *u.Amount == 0 }
	if slices.ContainsFunc(arm, unfit) || slices.ContainsFunc(control, unfit) {
		return Ratio{}, false
	}
	armLogs, controlLogs := amounts(arm, unit.log), amounts(control, unit.log)
	strata, _ := stratify(armLogs, controlLogs)
	if len(strata) == 0 {
		return Ratio{}, false
	}
	difference := meanDifference(strata)
	r := Ratio{
		Ratio:         math.Exp(difference),
		ArmCapped:     cappedShare(arm, controlLogs),
		ControlCapped: cappedShare(control, armLogs),
	}
	r.P, r.Method = permutationTest(strata)
	if margin, ok := logMargin(strata); ok && atMost(max(r.ArmCapped, r.ControlCapped), 0.5) {
		logs := Interval{difference - margin, difference + margin}.agreeing(difference, r.P)
		r.Interval = &Interval{math.Exp(logs[0]), min(math.Exp(logs[1]), math.MaxFloat64)}
	}
	return r, true
}

func (u Use) unknown() bool { return !KnownAmount(u.Amount) }

func (u Unit) log(amount float64) float64 {
	if u == Count {
		return math.Log1p(amount)
	}
	return math.Log(amount)
}

func amounts(uses []Use, transform func(float64) float64) sample {
	return collect(uses, func(u Use) (string, float64, bool) { return u.Task, transform(*u.Amount), true })
}

// cappedShare counts only the tasks that the other side has too.
func cappedShare(uses []Use, other sample) float64 {
	var capped, shared float64
	for _, u := range uses {
		if other[u.Task] == nil {
			continue
		}
		shared++
		if u.Capped {
			capped++
		}
	}
	return capped / shared
}

// logMargin is half the width of Student's interval, if the data have any spread.
func logMargin(strata []stratum) (float64, bool) {
	variance, freedom := logVariance(strata)
	if freedom == 0 || sign(math.Sqrt(variance)) == 0 {
		return 0, false
	}
	return distuv.StudentsT{Sigma: math.Sqrt(variance), Nu: freedom}.Quantile(1 - Alpha/2), true
}

// logVariance uses the spread within cells (Welch) when all have one, else that between tasks.
func logVariance(strata []stratum) (variance, freedom float64) {
	tasks := float64(len(strata))
	if slices.ContainsFunc(strata, func(s stratum) bool { return !s.replicated() }) {
		return stat.Variance(lists.Map(strata, stratum.difference), nil) / tasks, tasks - 1
	}
	var sum, squares float64
	for _, s := range strata {
		for _, c := range []cell{s.arm, s.control} {
			v := c.meanVariance()
			sum += v
			squares += square(v) / (c.size() - 1)
		}
	}
	return sum / square(tasks), square(sum) / squares
}
