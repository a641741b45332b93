// Package power tells how likely a design is to find a gain, by running the product's
// own tests on simulated trials. Everything in it is seeded.
package power

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Scores are one arm's past scores on one task. A simulated trial repeats one of them.
type Scores []float64

// Pair holds, by task, the scores of two past arms that stand in for the control and the arm. Any may be empty.
type Pair struct{ Control, Arm []Scores }

// The defaults for tasks without history come from the 13 agents on the Terminal-Bench leaderboard, with 80 tasks and 5 attempts.
var statedPasses = [...]int{477, 80, 55, 58, 96, 274} // how often an agent passed a task 0 to 5 times

// StatedSpread is the variance, over tasks, of the difference between two agents of about the same strength.
const StatedSpread = 0.12

var statedTasks = func() (all []Scores) {
	for passes, cells := range statedPasses {
		scores := slices.Concat(slices.Repeat(Scores{1}, passes), make(Scores, len(statedPasses)-1-passes))
		all = append(all, slices.Repeat([]Scores{scores}, cells)...)
	}
	return all
}()

// StatedVariance is that of the difference between two trials of a task without history.
var StatedVariance = 2 * stat.Mean(lists.Map(statedTasks, func(s Scores) float64 { return stat.Variance(s, nil) }), nil)

func (s Scores) mean() float64 { return stat.Mean(s, nil) }

// side is one arm in a simulated experiment.
type side struct {
	tasks                  []Scores
	forcedPass, forcedFail float64 // the chances that a trial scores 1, or else 0, whatever its task
}

func (s side) mean() float64 { return stat.Mean(lists.Map(s.tasks, Scores.mean), nil) }

func (s side) trial(random *rand.Rand, task int) float64 {
	switch draw := random.Float64(); {
	case draw < s.forcedPass:
		return 1
	case draw < s.forcedPass+s.forcedFail:
		return 0
	}
	return s.tasks[task][random.IntN(len(s.tasks[task]))]
}

// world holds the true score distributions of one simulated experiment.
type world struct{ control, arm side }

// world draws tasks from the pair at random, using all of them before any twice. The arm's true gain on them is exactly gain.
func (p Pair) world(random *rand.Rand, tasks int, gain float64) world {
	w := world{side{tasks: make([]Scores, tasks)}, side{tasks: make([]Scores, tasks)}}
	order := random.Perm(len(p.Control))
	for i := range tasks {
		task := order[i%len(order)]
		w.control.tasks[i], w.arm.tasks[i] = p.Control[task], p.Arm[task]
		switch {
		case len(p.Control[task]) > 0:
		case len(p.Arm[task]) > 0:
			w.control.tasks[i], w.arm.tasks[i] = p.Arm[task], nil
		default:
			w.control.tasks[i] = statedTasks[random.IntN(len(statedTasks))]
		}
	}
	w.fillArm(random)
	w.setGain(gain)
	return w
}

// fillArm copies the control's scores to the tasks where the arm has none. Some come
// from a different task, so that the differences between tasks reach StatedSpread.
func (w *world) fillArm(random *rand.Rand) {
	moved := StatedSpread / (2 * stat.PopVariance(lists.Map(w.control.tasks, Scores.mean), nil))
	for i, scores := range w.arm.tasks {
		switch {
		case len(scores) > 0:
		case random.Float64() < moved:
			w.arm.tasks[i] = w.control.tasks[random.IntN(len(w.control.tasks))]
		default:
			w.arm.tasks[i] = w.control.tasks[i]
		}
	}
}

// setGain first swaps the arms on some tasks, which preserves the noise and the size of each task's difference.
// To close the remaining gap, it forces a share of one arm's trials to 1 and, if needed, of the other's to 0.
func (w *world) setGain(gain float64) {
	lacking := gain - (w.arm.mean() - w.control.mean())
	for i, arm := range w.arm.tasks {
		control := w.control.tasks[i]
		if change := 2 * (control.mean() - arm.mean()) / float64(len(w.arm.tasks)); math.Abs(lacking-change) < math.Abs(lacking) {
			w.arm.tasks[i], w.control.tasks[i] = control, arm
			lacking -= change
		}
	}
	up, down := &w.arm, &w.control
	if lacking < 0 {
		up, down, lacking = down, up, -lacking
	}
	if room := 1 - up.mean(); lacking > room {
		up.forcedPass, down.forcedFail = 1, (lacking-room)/down.mean()
	} else if lacking > 0 {
		up.forcedPass = lacking / room
	}
}
