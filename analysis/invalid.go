package analysis

import (
	"slices"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Imputation holds the scores imputed to the arm's and the control's invalid trials.
type Imputation struct{ Arm, Control float64 }

// checkInvalid is a sensitivity check, since trials may become invalid for reasons related to the arm. It weakens
// each verdict that does not hold with either side's invalid trials scored 0 or 1, and fills in InvalidAsZero.
func checkInvalid(all []evidence, pairs []Pair, design Design) {
	var imputations []Imputation
	if slices.ContainsFunc(pairs, Pair.hasInvalid) {
		imputations = []Imputation{{0, 0}}
	}
	for i, e := range all {
		all[i].InvalidAsZero = e.Judgement
		if !pairs[i].hasInvalid() {
			continue
		}
		all[i].widen(pairs[i].worstCase(design, 1), design.Effect)
		if e.Verdict.IsFinding() {
			imputations = []Imputation{{0, 1}, {1, 0}, {0, 0}, {1, 1}}
		}
	}
	for _, f := range imputations {
		filled := lists.Map(pairs, func(p Pair) Pair { return p.scoringInvalid(f) })
		for i, rescored := range compareScored(filled, design) {
			if f == (Imputation{}) {
				all[i].InvalidAsZero = rescored.Judgement
			}
			if pairs[i].hasInvalid() {
				all[i].Judgement = all[i].limitedBy(rescored.Judgement)
			}
		}
	}
}

// worstCase computes each end of the interval with the invalid trials scored so as to push it outwards.
func (p Pair) worstCase(design Design, comparisons int) Interval {
	low, high := matchTasks(p.scoringInvalid(Imputation{Control: 1})), matchTasks(p.scoringInvalid(Imputation{Arm: 1}))
	if low.Tasks == 0 {
		return Interval{-1, 1}
	}
	level := Alpha / lookCost(design.Looks+p.Looks) / float64(comparisons)
	return Interval{testOfScores(low.strata).bound(1, level), testOfScores(high.strata).bound(-1, level)}.overAll(low.Tasks, design.Screened)
}

// widen extends Bounds to cover the worst case of the invalid trials.
func (e *evidence) widen(worstCase Interval, effect float64) {
	e.Bounds = e.Bounds.joined(worstCase)
	if e.Verdict == NoMeaningfulDifference {
		e.Judgement = e.ruledOut(effect, DependsOnInvalid)
	}
}

func (p Pair) hasInvalid() bool {
	invalid := func(t Trial) bool { return !ValidScore(t.Score) }
	return slices.ContainsFunc(p.Arm, invalid) || slices.ContainsFunc(p.Control, invalid)
}

func (p Pair) scoringInvalid(f Imputation) Pair {
	p.Arm, p.Control = scoringInvalid(p.Arm, f.Arm), scoringInvalid(p.Control, f.Control)
	return p
}

// scoringInvalid gives invalid trials a score, which brings their blocks back.
func scoringInvalid(trials []Trial, score float64) []Trial {
	return lists.Map(trials, func(t Trial) Trial {
		if !ValidScore(t.Score) {
			t.Score = &score
		}
		t.LeftOut = false
		return t
	})
}

func (j Judgement) limitedBy(rescored Judgement) Judgement {
	switch {
	case !j.Verdict.IsFinding():
		return j
	case !rescored.Verdict.IsFinding() || rescored.Direction != j.Direction:
		return Judgement{Lead, j.Direction, DependsOnInvalid}
	case rescored.Verdict == Finding:
		return rescored
	}
	return j
}
