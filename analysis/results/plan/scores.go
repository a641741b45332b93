package plan

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/power"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook/pooling"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Noise says where the simulated scores come from.
type Noise struct {
	Variance float64 `json:"variance"` // of the difference between two trials of one task
	Basis    []Basis `json:"basis"`    // of the control's scores
	Spread   Source  `json:"spread"`   // of how far two arms differ from task to task
}

// maxPastArms bounds the pairs that are looked at.
const maxPastArms = 20

// pastArm holds one earlier arm's scores on the planned tasks, over all its experiments.
type pastArm struct {
	id     string
	source Source
	tasks  []power.Scores // empty unless the task was repeated: one score shows no noise
	known  int            // tasks with scores
}

// pastArms lists earlier arms, the most similar first. It uses only the planned tasks, since others differ in difficulty.
func (p armHistory) pastArms(planned []tasks.Task) []*pastArm {
	byID, byPlan := map[string]*pastArm{}, map[*experiments.Arm]*pastArm{}
	for i, task := range planned {
		for _, t := range p.history.Of(task, p.arm) {
			if byPlan[t.ArmPlan] == nil {
				id, source := p.idAndSource(t)
				if byID[id] == nil {
					byID[id] = &pastArm{id: id, source: source, tasks: make([]power.Scores, len(planned))}
				}
				byPlan[t.ArmPlan] = byID[id]
			}
			byPlan[t.ArmPlan].tasks[i] = append(byPlan[t.ArmPlan].tasks[i], *t.Score)
		}
	}
	for _, arm := range byID {
		arm.keepRepeated()
	}
	arms := lists.Filter(slices.Collect(maps.Values(byID)), func(a *pastArm) bool { return a.known > 0 && a.source != Unknown })
	slices.SortFunc(arms, func(a, b *pastArm) int {
		return cmp.Or(cmp.Compare(a.distance(), b.distance()), cmp.Compare(b.known, a.known), cmp.Compare(a.id, b.id))
	})
	return arms[:min(len(arms), maxPastArms)]
}

// idAndSource identifies an arm by its digest, or by its name if it was imported.
func (p armHistory) idAndSource(t pooling.PastTrial) (id string, source Source) {
	switch {
	case t.Version != "":
		return t.ArmPlan.Digest(), p.sources[t.ArmPlan]
	case t.Arm == p.arm.Name:
		return t.Arm, SameArm
	}
	return t.Arm, p.sources[t.ArmPlan]
}

func (a *pastArm) keepRepeated() {
	for i, scores := range a.tasks {
		slices.Sort(scores) // the order of records must not matter
		if len(scores) > 1 {
			a.known++
		} else {
			a.tasks[i] = nil
		}
	}
}

func (a *pastArm) distance() int { return slices.Index(historySources, a.source) }

// closest keeps the arms that are as similar as the first, and have scores on at least half as many tasks.
func closest(arms []*pastArm) []*pastArm {
	return lists.Filter(arms, func(a *pastArm) bool { return a.source == arms[0].source && 2*a.known >= arms[0].known })
}

// pairsWithinModels keeps the arms under each entry of "across" apart. The noise is that of the first.
func pairsWithinModels(e experiments.Experiment, arms []armHistory, effect float64) (pairs []power.Pair, noise Noise) {
	for i, control := range arms {
		if i > 0 && control.arm.Name != e.FileControl(control.arm) {
			continue
		}
		others := lists.Filter(arms, func(a armHistory) bool { return a.arm.Under == control.arm.Under && a.arm.Name != control.arm.Name })
		own, ownNoise := similarPairs(e.Tasks, append([]armHistory{control}, others...), effect)
		if pairs = append(pairs, own...); i == 0 {
			noise = ownNoise
		}
	}
	return pairs, noise
}

// similarPairs chooses the pairs of past arms that the planned comparisons are simulated on.
func similarPairs(planned []tasks.Task, arms []armHistory, effect float64) ([]power.Pair, Noise) {
	none := &pastArm{source: Assumed, tasks: make([]power.Scores, len(planned))}
	controls := closest(arms[0].pastArms(planned))
	if len(controls) == 0 {
		controls = []*pastArm{none}
	}
	noise := noiseOf(controls)
	var pairs []power.Pair
	for _, arm := range arms[1:min(len(arms), maxPastArms)] {
		// Two models differ by more than two arms of one model do, so other models count only where the control has no closer history.
		candidates := lists.Filter(arm.pastArms(planned), func(a *pastArm) bool {
			isControl := len(controls) == 1 && a.id == controls[0].id
			return !isControl && (a.source != AnyArm || controls[0].source == AnyArm)
		})
		if partners := closest(candidates); len(partners) > 0 {
			pairs, noise.Spread = append(pairs, nearest(pairsOf(controls, partners), effect)...), partners[0].source
		} else {
			pairs = append(pairs, pairsOf(controls, []*pastArm{none})...)
		}
	}
	return pairs, noise
}

func pairsOf(controls, partners []*pastArm) (pairs []power.Pair) {
	for _, control := range controls {
		for _, partner := range partners {
			if partner.id != control.id || partner.known == 0 {
				pairs = append(pairs, power.Pair{Control: control.tasks, Arm: partner.tasks})
			}
		}
	}
	return pairs
}

// nearest keeps the third of the pairs whose difference is most like the effect. Arms that are further apart also differ more by task.
func nearest(pairs []power.Pair, effect float64) []power.Pair {
	type ranked struct {
		power.Pair
		distance float64
	}
	all := lists.Map(pairs, func(p power.Pair) ranked { return ranked{p, math.Abs(math.Abs(difference(p)) - effect)} })
	slices.SortStableFunc(all, func(a, b ranked) int { return cmp.Compare(a.distance, b.distance) })
	return lists.Map(all[:(len(all)+2)/3], func(r ranked) power.Pair { return r.Pair })
}

func difference(p power.Pair) float64 {
	var sum, shared float64
	for task, control := range p.Control {
		if len(control) > 0 && len(p.Arm[task]) > 0 {
			sum += stat.Mean(p.Arm[task], nil) - stat.Mean(control, nil)
			shared++
		}
	}
	return sum / max(1, shared)
}

func noiseOf(controls []*pastArm) Noise {
	n, planned := Noise{Spread: Assumed}, controls[0].tasks
	for task := range planned {
		variance, known := analysis.BlockVariance(lists.Map(controls, func(a *pastArm) []float64 { return a.tasks[task] }))
		source := controls[0].source
		if !known {
			variance, source = power.StatedVariance, Assumed
		}
		n.Variance += variance / float64(len(planned))
		n.Basis = addBasis(n.Basis, Basis{Source: source})
	}
	return n
}
