package plan

import (
	"slices"
	"sort"

	"github.com/nightlab-dev/nightlab/analysis/power"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	secondsPerHour = 3600
	maxAttempts    = 10_000 // as in an experiment file
)

// Size is the experiment at some number of tasks and attempts. Dollars and hours are for the trials left.
type Size struct {
	Tasks      int      `json:"tasks"`
	Attempts   [2]int   `json:"attempts"` // the fewest and the most at any task
	Trials     int      `json:"trials"`
	Left       int      `json:"trials_left"`
	Dollars    *float64 `json:"cost_usd"`
	Hours      *float64 `json:"hours"`
	Detectable *float64 `json:"detectable_effect"` // nil when none is
	Power      *float64 `json:"power"`             // at the plan's effect; nil when no finding is possible

	byTask []int // attempts
}

// sizer sizes an experiment from the attempts at each of its tasks.
type sizer struct {
	plan       *Plan
	experiment experiments.Experiment
	simulator  power.Simulator
	done       map[cell][]int  // the attempts that have a score, in order
	stopped    map[string]bool // the arms that a sequential test needs no more of
}

type cell struct{ task, arm string }

func newSizer(own notebook.Results, plan *Plan, simulator power.Simulator) sizer {
	s := sizer{
		plan: plan, experiment: own.Plan.Experiment, done: map[cell][]int{}, stopped: map[string]bool{},
		simulator: simulator,
	}
	for _, t := range own.Trials {
		if t.Score != nil {
			s.done[cell{t.Task, t.Arm}] = append(s.done[cell{t.Task, t.Arm}], t.Attempt)
		}
	}
	for _, attempts := range s.done {
		slices.Sort(attempts)
	}
	if s.experiment.Design.IsSequential() {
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
	switch {
	case task >= len(s.experiment.Tasks):
		return attempts
	case s.stopped[arm.Name]:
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
	switch {
	case e.Mean == nil:
		return 0, false
	case task >= len(e.byTask): // a task that the file does not have yet
		return *e.Mean, true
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

// hours divides the total time by the concurrency, but is never less than the longest trial.
func (s sizer) hours(attempts []int, seconds amount) *float64 {
	sum, longest := s.total(attempts, seconds)
	if sum == nil {
		return nil
	}
	return new(max(longest, *sum/float64(s.experiment.Concurrency)) / secondsPerHour)
}

func (s sizer) size(attempts []int) Size {
	left, _ := s.total(attempts, oneTrial)
	size := Size{Tasks: len(attempts), byTask: attempts, Attempts: [2]int{slices.Min(attempts), slices.Max(attempts)}, Left: int(*left), Hours: s.hours(attempts, secondsOf)}
	size.Dollars, _ = s.total(attempts, dollarsOf)
	for _, n := range attempts {
		size.Trials += n * len(s.plan.Arms)
	}
	return size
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

// within is the size that a budget covers, taking blocks in launch order as a run would.
// If a budget from the command line has money or time left over, that goes to more attempts.
func (s sizer) within(budget Budget) *Size {
	more := func(extra int) Size { return s.size(lists.Map(s.written(), func(n int) int { return n + extra })) }
	if larger := more(1); budget.Dollars != nil && larger.Dollars == nil || budget.Hours != nil && larger.Hours == nil {
		return nil
	}
	switch written := more(0); {
	case !budget.covers(written):
		return s.withPower(s.firstBlocks(budget.Limit))
	case budget.FromFile || s.plan.Sequential != nil:
		return new(s.plan.Size)
	default:
		return s.withPower(more(sort.Search(maxAttempts-written.Attempts[1], func(extra int) bool { return !budget.covers(more(extra + 1)) })))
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
