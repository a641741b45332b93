// Package sequential compares an arm with the control one block at a time, by
// betting on each difference. Its results hold however often anyone looks.
package sequential

import (
	"encoding/json"
	"math"

	"github.com/nightlab-dev/nightlab/analysis"
)

// State is what the evidence so far allows.
type State string

// The states. All but Continue are final.
const (
	Continue  State = "continue"
	Better    State = "better"
	Worse     State = "worse"
	NotBetter State = "not_better" // a gain of the design's effect is unlikely
)

// Test is one arm's running comparison. As JSON it is its design and its
// blocks, from which everything else is computed again.
type Test struct {
	record
	state          State
	stakes         []float64
	squares        float64
	up, down, fair float64
	peak           float64
}

type record struct {
	Design      Design    `json:"design"`
	Tasks       []int     `json:"tasks"`
	Differences []float64 `json:"differences"`
}

// New starts a test.
func New(design Design) *Test { return &Test{record: record{Design: design}, state: Continue} }

// Add takes the next block in launch order: the index of its task, below
// Design.Tasks, and the arm's score minus the control's. A stopped test ignores it.
func (t *Test) Add(task int, difference float64) {
	if t.state != Continue {
		return
	}
	stake := min(0.8, t.Design.Effect*float64(8+t.Blocks())/(2+t.squares))
	t.Tasks, t.Differences, t.stakes = append(t.Tasks, task), append(t.Differences, difference), append(t.stakes, stake)
	t.squares += difference * difference
	t.up += math.Log1p(stake * difference)
	t.down += math.Log1p(-stake * difference)
	t.fair += math.Log1p(-stake * t.Design.Effect)
	t.peak = max(t.peak, t.up, t.down)
	switch goal := math.Log(t.Design.Goal()); {
	case t.up >= goal:
		t.state = Better
	case t.down >= goal:
		t.state = Worse
	case t.down-t.fair >= math.Log(6):
		t.state = NotBetter
	}
}

// State says whether to go on. The caller keeps the cap on blocks.
func (t *Test) State() State { return t.state }

// Blocks is how many blocks the test has used.
func (t *Test) Blocks() int { return len(t.Differences) }

// Evidence is what one unit bet on the arm has grown to. At Design.Goal the arm is Better.
func (t *Test) Evidence() float64 { return math.Exp(t.up) }

// P is two-sided and already adjusted for the number of arms.
func (t *Test) P() float64 { return min(1, analysis.Alpha*t.Design.Goal()/math.Exp(t.peak)) }

// Interval covers the mean difference, for all arms at once. It excludes zero
// exactly when the state is Better or Worse.
func (t *Test) Interval() analysis.Interval {
	return analysis.Interval{t.bound(t.up, 1), -t.bound(t.down, -1)}
}

func (t *Test) bound(wealth, _ float64) float64 {
	low, high := -1.0, 1.0
	for range 50 {
		middle, price := (low+high)/2, 0.0
		for _, stake := range t.stakes {
			price += math.Log1p(stake * middle)
		}
		if wealth-price >= math.Log(t.Design.Goal()) {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// MarshalJSON writes the design and the blocks.
func (t Test) MarshalJSON() ([]byte, error) { return json.Marshal(t.record) }

// UnmarshalJSON replays what MarshalJSON wrote.
func (t *Test) UnmarshalJSON(data []byte) error {
	var saved record
	if err := json.Unmarshal(data, &saved); err != nil {
		return err
	}
	*t = *New(saved.Design)
	for i, task := range saved.Tasks {
		t.Add(task, saved.Differences[i])
	}
	return nil
}
