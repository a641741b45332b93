package analysis

import "slices"

// stressFindings weakens the findings that do not survive giving each side's
// invalid trials a 0 or a 1, since trials may go invalid for a reason.
func stressFindings(comparisons []Comparison, pairs []Pair, design Design) {
	atRisk := false
	for i, c := range comparisons {
		atRisk = atRisk || c.Verdict.IsFinding() && pairs[i].hasInvalid()
	}
	if !atRisk {
		return
	}
	for _, fill := range []struct{ arm, control float64 }{{0, 1}, {1, 0}, {0, 0}, {1, 1}} {
		filled := each(pairs, func(p Pair) Pair {
			return Pair{Arm: scoringInvalid(p.Arm, fill.arm), Control: scoringInvalid(p.Control, fill.control)}
		})
		for i, stressed := range compareScored(filled, design) {
			if pairs[i].hasInvalid() {
				comparisons[i].Judgement = comparisons[i].limitedBy(stressed.Judgement)
			}
		}
	}
}

func (p Pair) hasInvalid() bool {
	invalid := func(t Trial) bool { return !ValidScore(t.Score) }
	return slices.ContainsFunc(p.Arm, invalid) || slices.ContainsFunc(p.Control, invalid)
}

// scoringInvalid gives invalid trials a score, which brings their blocks back.
func scoringInvalid(trials []Trial, score float64) []Trial {
	return each(trials, func(t Trial) Trial {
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
