package plan

import (
	"math"
	"slices"
	"sort"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	secondsPerHour = 3600
	mostAttempts   = 10_000 // as in an experiment file
)

// Size is the experiment at some number of attempts. Dollars and hours are for the trials left.
type Size struct {
	Attempts   [2]int   `json:"attempts"` // the fewest and the most at any task
	Trials     int      `json:"trials"`
	Left       int      `json:"trials_left"`
	Dollars    *float64 `json:"cost_usd"`
	Hours      *float64 `json:"hours"`
	Detectable *float64 `json:"detectable_effect"` // nil when none is
	Power      *float64 `json:"power"`             // at the plan's effect; nil when no finding is possible
}

// sizer sizes an experiment from the attempts at each of its tasks.
type sizer struct {
	plan       Plan
	experiment experiments.Experiment
	sizing     analysis.Sizing
	done       map[cell][]int  // the attempts that have a score, in order
	stopped    map[string]bool // the arms that a sequential test needs no more of
}

type cell struct{ task, arm string }

func newSizer(own notebook.Results, plan Plan) sizer {
	s := sizer{
		plan: plan, experiment: own.Plan.Experiment, done: map[cell][]int{}, stopped: map[string]bool{},
		sizing: analysis.Sizing{Variance: plan.Noise.Variance, Arms: len(plan.Arms) - 1},
	}
	for _, t := range own.Trials {
		if t.Score != nil {
			s.done[cell{t.Task, t.Arm}] = append(s.done[cell{t.Task, t.Arm}], t.Attempt)
		}
	}
	for _, attempts := range s.done {
		slices.Sort(attempts)
	}
	if plan.Sequential != nil {
		monitor := stopping.Replay(own)
		for i, arm := range plan.Arms {
			s.stopped[arm.Name] = !monitor.Wants(i)
		}
	}
	return s
}

func (s sizer) written() []int {
	return lists.Map(s.experiment.Tasks, func(t tasks.Task) int { return t.Attempts })
}

func (s sizer) left(task int, arm Arm, attempts int) int {
	if s.stopped[arm.Name] {
		return 0
	}
	return attempts - sort.SearchInts(s.done[cell{s.experiment.Tasks[task].Name, arm.Name}], attempts+1)
}

// amount gives one trial's use of something, if it is known.
type amount func(task int, arm Arm) (float64, bool)

func dollarsOf(task int, arm Arm) (float64, bool) { return arm.Cost.on(task) }
func secondsOf(task int, arm Arm) (float64, bool) { return arm.Seconds.on(task) }
func oneTrial(int, Arm) (float64, bool)           { return 1, true }

func (e Estimate) on(task int) (float64, bool) {
	if e.Mean == nil {
		return 0, false
	}
	return e.byTask[task], true
}

// total adds up the trials left, and finds the largest of them. The sum is nil if any is unknown.
func (s sizer) total(attempts []int, of amount) (sum *float64, largest float64) {
	sum = new(0.0)
	for task, n := range attempts {
		for _, arm := range s.plan.Arms {
			left := s.left(task, arm, n)
			if left == 0 {
				continue
			}
			each, known := of(task, arm)
			if !known {
				return nil, 0
			}
			*sum, largest = *sum+float64(left)*each, max(largest, each)
		}
	}
	return sum, largest
}

// hours shares the work among the trials that run at once, though none can split a trial.
func (s sizer) hours(attempts []int, seconds amount) *float64 {
	sum, longest := s.total(attempts, seconds)
	if sum == nil {
		return nil
	}
	return new(max(longest, *sum/float64(s.experiment.Concurrency)) / secondsPerHour)
}

func (s sizer) size(attempts []int) Size {
	left, _ := s.total(attempts, oneTrial)
	size := Size{Attempts: [2]int{slices.Min(attempts), slices.Max(attempts)}, Left: int(*left), Hours: s.hours(attempts, secondsOf)}
	size.Dollars, _ = s.total(attempts, dollarsOf)
	for _, n := range attempts {
		size.Trials += n * len(s.plan.Arms)
	}
	tried := lists.Filter(attempts, func(n int) bool { return n > 0 })
	if s.canFind(len(tried)) {
		blocks := analysis.EffectiveBlocks(tried)
		size.Power = new(s.sizing.Power(blocks, s.plan.Effect))
		if effect := s.sizing.Detectable(blocks); effect <= 1 {
			size.Detectable = &effect
		}
	}
	return size
}

// canFind reports whether a fixed design's formulas apply.
func (s sizer) canFind(taskCount int) bool {
	return s.plan.Sequential == nil && s.sizing.Arms > 0 && taskCount >= analysis.BroadTasks
}

func (s sizer) needed() *Size {
	if !s.canFind(s.plan.Tasks) {
		return nil
	}
	attempts := math.Ceil(s.sizing.Blocks(s.plan.Effect) / float64(s.plan.Tasks))
	if attempts > mostAttempts {
		return nil
	}
	return new(s.size(slices.Repeat([]int{int(attempts)}, s.plan.Tasks)))
}

func (s sizer) most() (most Limit) {
	most.Dollars, _ = s.total(s.written(), func(task int, _ Arm) (float64, bool) {
		limit := s.experiment.Tasks[task].Budget.TrialCost
		return limit, limit > 0
	})
	most.Hours = s.hours(s.written(), func(task int, _ Arm) (float64, bool) {
		t := s.experiment.Tasks[task]
		return t.Budget.TicketTime.Seconds() * float64(len(t.Tickets)), t.Budget.TicketTime > 0
	})
	return most
}

// within buys blocks in launch order, as a run would. What remains of a given budget buys more attempts.
func (s sizer) within(budget Budget) *Size {
	more := func(extra int) Size { return s.size(lists.Map(s.written(), func(n int) int { return n + extra })) }
	if larger := more(1); budget.Dollars != nil && larger.Dollars == nil || budget.Hours != nil && larger.Hours == nil {
		return nil
	}
	switch written := more(0); {
	case !budget.covers(written):
		return new(s.firstBlocks(budget.Limit))
	case budget.FromFile || s.plan.Sequential != nil:
		return &written
	default:
		return new(more(sort.Search(mostAttempts-written.Attempts[1], func(extra int) bool { return !budget.covers(more(extra + 1)) })))
	}
}

func (s sizer) firstBlocks(limit Limit) Size {
	blocks := s.experiment.Blocks()
	first := func(n int) Size {
		reached := map[string]int{}
		for _, block := range blocks[:n] {
			reached[block.Task] = block.Attempt
		}
		return s.size(lists.Map(s.experiment.Tasks, func(t tasks.Task) int { return reached[t.Name] }))
	}
	return first(sort.Search(len(blocks), func(n int) bool { return !limit.covers(first(n + 1)) }))
}

func (l Limit) covers(size Size) bool {
	const rounding = 1e-9
	fits := func(amount, limit *float64) bool { return limit == nil || *amount <= *limit+rounding }
	return fits(size.Dollars, l.Dollars) && fits(size.Hours, l.Hours)
}
