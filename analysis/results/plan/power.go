package plan

import (
	"math"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// The search for a size that has enough power ends here.
const maxSearchAttempts, maxSearchTasks = 300, 100_000

func (s sizer) canFind(taskCount int) bool {
	return len(s.plan.Arms) > 1 && taskCount >= analysis.BroadTasks
}

// withPower fills in a size's power and the smallest effect that it can detect.
func (s sizer) withPower(size Size) *Size {
	tried := lists.Filter(size.byTask, func(n int) bool { return n > 0 })
	switch {
	case !s.canFind(len(tried)):
	case s.experiment.Design.IsSequential():
		size.Power = new(s.forecast(size, s.sequentialDesign().Effect).Better)
	default:
		size.Power, size.Detectable = new(s.simulator.Fixed(tried, s.plan.Effect)), s.detectable(tried)
	}
	return &size
}

// detectable is the smallest effect that has the target power.
func (s sizer) detectable(attempts []int) *float64 {
	const perUnit = 1000
	steps, found := smallest(perUnit/10, perUnit, func(steps int) bool { return s.enough(attempts, float64(steps)/perUnit) })
	if !found {
		return nil
	}
	return new(float64(steps) / perUnit)
}

func (s sizer) enough(attempts []int, effect float64) bool {
	return s.simulator.Fixed(attempts, effect) >= analysis.TargetPower
}

// withEnoughAttempts is the size that finds the effect on these tasks, or nil. A sequential design is given its default cap.
func (s sizer) withEnoughAttempts() *Size {
	each := func(attempts int) []int { return slices.Repeat([]int{attempts}, s.plan.Tasks) }
	switch {
	case !s.canFind(s.plan.Tasks):
		return nil
	case s.experiment.Design.IsSequential():
		return s.ifBetter(each(min(maxAttempts, s.shareOfCap(s.plan.Tasks))))
	}
	attempts, found := smallest(s.plan.Attempts[1], maxSearchAttempts, func(n int) bool { return s.enough(each(n), s.plan.Effect) })
	if !found {
		return nil
	}
	return s.withPower(s.size(each(attempts)))
}

// withEnoughTasks adds tasks like the planned ones until the effect is found. It is nil if the plan has enough.
func (s sizer) withEnoughTasks() *Size {
	if len(s.plan.Arms) < 2 || s.plan.hasPower() {
		return nil
	}
	written, attempts := s.written(), s.plan.Attempts[1]
	more := func(tasks int) []int { return slices.Concat(written, slices.Repeat([]int{attempts}, tasks)) }
	if s.experiment.Design.IsSequential() {
		const enoughForBreadth = 20
		tasks := max(len(written), enoughForBreadth, s.shareOfCap(attempts))
		return s.ifBetter(slices.Repeat([]int{min(attempts, s.shareOfCap(tasks))}, tasks))
	}
	tasks, found := smallest(len(written), maxSearchTasks, func(n int) bool { return s.enough(more(n), s.plan.Effect) })
	if !found {
		return nil
	}
	return s.withPower(s.size(more(tasks)))
}

// shareOfCap divides a sequential design's default cap into parts, rounding up.
func (s sizer) shareOfCap(parts int) int {
	return int(math.Ceil(float64(stopping.MaxBlocks(s.withPlanEffect())) / float64(parts)))
}

// ifBetter gives a sequential size only if it has the power that the plan lacks.
func (s sizer) ifBetter(attempts []int) *Size {
	size := s.size(attempts)
	if s.plan.hasPower() || size.Trials <= s.plan.Trials && size.Tasks == s.plan.Tasks {
		return nil
	}
	if larger := s.withPower(size); larger.hasPower() {
		return larger
	}
	return nil
}

func (s Size) hasPower() bool { return s.Power != nil && *s.Power >= analysis.TargetPower }

// smallest searches from a guess for the smallest number, up to most, that is enough. It is exact
// for small numbers and within a sixteenth for large ones, since each try is a simulation.
func smallest(guess, most int, enough func(int) bool) (n int, found bool) {
	const growth = 3
	low, high := 0, min(guess, most)
	for !enough(high) {
		if high == most {
			return 0, false
		}
		low, high = high, min(growth*high, most)
	}
	for high-low > max(1, high/16) {
		if middle := (low + high) / 2; enough(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high, true
}
