package report

import (
	"fmt"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// GainDifference says whether an arm gains more under one model or agent than under the first of "across".
type GainDifference struct {
	Arm        string     `json:"arm"` // as the file names it
	Under      string     `json:"under"`
	Against    string     `json:"against"`
	Gains      [2]float64 `json:"gains"`      // under each of the two
	Difference float64    `json:"difference"` // on the blocks that both compared
	analysis.Test
	Verdict   analysis.Verdict    `json:"verdict"`
	Direction *analysis.Direction `json:"direction"`
}

// compareAcross compares each arm's gains, block by block. The pairs hold the trials of r.Comparisons.
func (r *Report) compareAcross(experiment experiments.Experiment, pairs []armPair) {
	arms := lists.Map(r.Comparisons, func(c Comparison) experiments.Arm { arm, _ := experiment.Arm(c.Arm); return arm })
	first := experiment.Arms[0].Under
	var gains []analysis.Pair
	r.Across = nil
	for i, arm := range arms {
		j := slices.IndexFunc(arms, func(other experiments.Arm) bool { return other.Under == first && other.Written() == arm.Written() })
		if arm.Under == first || j < 0 {
			continue
		}
		if own, other := r.Comparisons[i], r.Comparisons[j]; own.comparable() && other.comparable() && own.Tasks > 0 && other.Tasks > 0 {
			gains = append(gains, analysis.Pair{Arm: pairs[i].pair().Gains(), Control: pairs[j].pair().Gains(), Looks: max(len(own.Earlier), len(other.Earlier))})
			r.Across = append(r.Across, GainDifference{Arm: arm.Written(), Under: arm.Under, Against: first, Gains: [2]float64{*own.Difference, *other.Difference}})
		}
	}
	// Gains are halved to fit the range of a score. A sequential design stopped on other questions, so it gives leads at most.
	design := r.design()
	design.Effect, design.Finished = design.Effect/2, design.Finished && r.Stopping == nil
	for i, c := range analysis.Compare(gains, design) {
		d := &r.Across[i]
		d.Difference, d.Test, d.Verdict, d.Direction = 2*c.Difference, c.These, c.Verdict, when(&c.Direction, c.Direction != "")
		d.Interval = analysis.Interval{2 * c.These.Interval[0], 2 * c.These.Interval[1]}
	}
}

func (r Report) gainDifferenceText(d GainDifference) render.Paragraph {
	if d.Difference < 0 { // the larger gain comes first
		d.Under, d.Against, d.Gains = d.Against, d.Under, [2]float64{d.Gains[1], d.Gains[0]}
		d.Difference, d.Interval = -d.Difference, analysis.Interval{-d.Interval[1], -d.Interval[0]}
	}
	claim := fmt.Sprintf("these trials cannot tell whether %s gains more under %s or under %s", d.Arm, d.Under, d.Against)
	switch {
	case d.Verdict.IsFinding():
		claim = fmt.Sprintf("%s gains more under %s than under %s", d.Arm, d.Under, d.Against)
	case d.Verdict == analysis.Lead:
		claim = fmt.Sprintf("%s may gain more under %s than under %s", d.Arm, d.Under, d.Against)
	case d.Verdict == analysis.NoMeaningfulDifference:
		claim = fmt.Sprintf("the gains of %s under %s and under %s are within %s of each other", d.Arm, d.Under, d.Against, render.Score(r.Effect))
	}
	return render.Paragraph{Lead: capitalised(render.Words(d.Verdict)) + ": ", Text: fmt.Sprintf("%s (%s under %s against %s under %s; difference %s, 95%% interval %s).",
		claim, render.Signed(d.Gains[0]), d.Under, render.Signed(d.Gains[1]), d.Against, render.Signed(d.Difference), render.DifferenceRange(d.Test))}
}

func (r Report) isAcross() bool { return r.Arms[0].Under != "" }
