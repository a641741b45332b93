package analysis

import (
	"slices"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Fill holds the scores given to the arm's and the control's invalid trials.
type Fill struct{ Arm, Control float64 }

// stressInvalid finds the verdicts with invalid trials scored 0. It weakens the verdicts that
// do not survive giving each side's a 0 or a 1, since trials may go invalid for a reason.
func stressInvalid(all []evidence, pairs []Pair, design Design) {
	var fills []Fill
	if slices.ContainsFunc(pairs, Pair.hasInvalid) {
		fills = []Fill{{0, 0}}
	}
	for i, e := range all {
		all[i].InvalidAsZero = e.Judgement
		if !pairs[i].hasInvalid() {
			continue
		}
		all[i].widen(pairs[i].worstCase(design), design.Effect)
		if e.Verdict.IsFinding() {
			fills = []Fill{{0, 1}, {1, 0}, {0, 0}, {1, 1}}
		}
	}
	for _, f := range fills {
		filled := lists.Map(pairs, func(p Pair) Pair { return p.scoringInvalid(f) })
		for i, stressed := range compareScored(filled, design) {
			if f == (Fill{}) {
				all[i].InvalidAsZero = stressed.Judgement
			}
			if pairs[i].hasInvalid() {
				all[i].Judgement = all[i].limitedBy(stressed.Judgement)
			}
		}
	}
}

// worstCase takes each end of the interval with the invalid trials scored against it.
func (p Pair) worstCase(design Design) Interval {
	low, high := lineUp(p.scoringInvalid(Fill{Control: 1})), lineUp(p.scoringInvalid(Fill{Arm: 1}))
	if low.Tasks == 0 {
		return Interval{-1, 1}
	}
	level := Alpha / lookCost(design.Looks+p.Looks)
	return Interval{testOfScores(low.strata).bound(1, level), testOfScores(high.strata).bound(-1, level)}.overAll(low.Tasks, design.Screened)
}

// widen has the Bounds take in the worst case of the invalid trials.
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

func (p Pair) scoringInvalid(f Fill) Pair {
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

func (j Judgement) limitedBy(stressed Judgement) Judgement {
	switch {
	case !j.Verdict.IsFinding():
		return j
	case !stressed.Verdict.IsFinding() || stressed.Direction != j.Direction:
		return Judgement{Lead, j.Direction, DependsOnInvalid}
	case stressed.Verdict == Finding:
		return stressed
	}
	return j
}
