package report

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// TaskChange is how often an arm and its control passed one task.
type TaskChange struct {
	Task    string    `json:"task"`
	Arm     PassCount `json:"arm"`
	Control PassCount `json:"control"`
}

// PassCount is the passes among some scored trials.
type PassCount struct {
	Passed int `json:"passed"`
	Scored int `json:"scored"`
}

// fewestAttempts is how many each of two arms needs for a task's p to reach analysis.Alpha.
const fewestAttempts = 4

func (t Tally) passes() PassCount { return PassCount{t.Passed, t.Scored()} }

func (p PassCount) rate() float64 { return float64(p.Passed) / float64(p.Scored) }

// sharedTasks counts the passes on each task that both sides have trials of.
func sharedTasks(arm, control []*notebook.Trial) (shared []TaskChange) {
	controls := lists.GroupBy(control, taskOf)
	for task, own := range lists.GroupBy(arm, taskOf) {
		if other := controls[task]; other != nil {
			shared = append(shared, TaskChange{task, count(own).passes(), count(other).passes()})
		}
	}
	slices.SortFunc(shared, func(a, b TaskChange) int { return cmp.Compare(a.Task, b.Task) })
	return shared
}

// changedTasks names the tasks whose passes differ by more than luck, the clearest first. It takes as many
// as it can while luck alone would be expected to give at most one in twenty of that number.
func changedTasks(tasks []TaskChange) (broke, fixed []TaskChange) {
	type candidate struct {
		TaskChange
		p float64
	}
	var candidates []candidate
	var byLuck []split
	for _, task := range tasks {
		seen, possible := task.splits()
		if seen.p <= analysis.Alpha {
			candidates = append(candidates, candidate{task, seen.p})
		}
		byLuck = append(byLuck, slices.DeleteFunc(possible, func(s split) bool { return s.p > analysis.Alpha })...)
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.p, b.p) })
	slices.SortFunc(byLuck, func(a, b split) int { return cmp.Compare(a.p, b.p) })
	named, expected := 0, 0.0
	for i, c := range candidates {
		for ; len(byLuck) > 0 && byLuck[0].p <= c.p*(1+1e-9); byLuck = byLuck[1:] {
			expected += byLuck[0].chance
		}
		if expected <= analysis.Alpha*float64(i+1) {
			named = i + 1
		}
	}
	broke, fixed = []TaskChange{}, []TaskChange{}
	for _, c := range candidates[:named] {
		if c.Arm.rate() < c.Control.rate() {
			broke = append(broke, c.TaskChange)
		} else {
			fixed = append(fixed, c.TaskChange)
		}
	}
	return broke, fixed
}

// split is one way for a task's passes to fall between two identical arms.
type split struct {
	chance float64
	p      float64 // of Fisher's exact test: twice the smaller tail
}

func (t TaskChange) splits() (seen split, possible []split) {
	passes := t.Arm.Passed + t.Control.Passed
	least, most := max(0, passes-t.Control.Scored), min(passes, t.Arm.Scored)
	if least == most {
		return split{chance: 1, p: 1}, nil
	}
	ways := func(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }
	all := ways(t.Arm.Scored+t.Control.Scored, passes)
	possible = make([]split, most-least+1)
	below, above := 0.0, 0.0
	for i := range possible {
		chance := math.Exp(ways(t.Arm.Scored, least+i) + ways(t.Control.Scored, passes-least-i) - all)
		below += chance
		possible[i] = split{chance, 2 * below}
	}
	for i := range slices.Backward(possible) {
		above += possible[i].chance
		possible[i].p = min(possible[i].p, 2*above, 1)
	}
	return possible[t.Arm.Passed-least], possible
}
