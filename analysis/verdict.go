package analysis

import (
	"math"
	"slices"
)

// Verdict says what a comparison's evidence is worth.
type Verdict string

// The verdicts.
const (
	GeneralFinding         Verdict = "general_finding" // holds for tasks like these
	Finding                Verdict = "finding"         // holds for these tasks
	NoMeaningfulDifference Verdict = "no_meaningful_difference"
	NotBetter              Verdict = "not_better" // a sequential test found a worthwhile gain unlikely
	Lead                   Verdict = "lead"       // worth more trials; no guarantee
	NoEvidence             Verdict = "no_evidence"
)

// IsFinding reports whether the verdict is either kind of finding.
func (v Verdict) IsFinding() bool { return v == Finding || v == GeneralFinding }

// Direction is where a finding or a lead points. Other verdicts have none.
type Direction string

// The directions, for the arm against the control.
const (
	Better Direction = "better"
	Worse  Direction = "worse"
)

// Flag names what kept a verdict from being stronger.
type Flag string

// The flags.
const (
	Uncontrolled     Flag = "uncontrolled"       // no task has scores in both arms
	Floor            Flag = "floor"              // every score is 0
	Ceiling          Flag = "ceiling"            // every score is 1
	Unfinished       Flag = "unfinished"         // the design has not run to its end
	Narrow           Flag = "narrow"             // too few tasks carry the difference
	ManyArms         Flag = "many_arms"          // significant only before adjustment
	ManyLooks        Flag = "many_looks"         // significant only before allowing for changes to the design
	DependsOnInvalid Flag = "depends_on_invalid" // scoring invalid or missing trials 0 or 1 undoes the verdict
	Screened         Flag = "screened"           // the tasks that history left out could hide a difference
	Untested         Flag = "untested"           // nothing that sets the two arms apart ever took effect
	ServedModel      Flag = "served_model"       // requests for one model were answered by several
)

// Judgement is a verdict with its direction and flag, either of which may be empty.
type Judgement struct {
	Verdict   Verdict
	Direction Direction
	Flag      Flag
}

const (
	// BroadTasks is the fewest tasks that can carry a finding, or rule a difference out.
	BroadTasks = 3

	leadP = 0.25
)

// judge returns the strongest verdict that the evidence supports.
func (e evidence) judge(design Design) Judgement {
	found := design.Finished && atMost(e.These.Adjusted, Alpha) && e.broad()
	degenerate, isDegenerate := e.degenerate()
	switch {
	case isDegenerate:
		return degenerate
	case found && atMost(e.Like.Adjusted, Alpha):
		return Judgement{Verdict: GeneralFinding, Direction: e.direction()}
	case found:
		return Judgement{Verdict: Finding, Direction: e.direction()}
	case design.Finished && e.negligible(e.afterLooks, design.Effect):
		return e.ruledOut(design.Effect, Screened)
	case e.promising(design.Effect):
		return Judgement{Lead, e.direction(), e.obstacle(design)}
	}
	return Judgement{Verdict: NoEvidence}
}

// degenerate judges a comparison with no shared task, or with every score 0, or every score 1.
func (e evidence) degenerate() (Judgement, bool) {
	switch {
	case e.Tasks == 0:
		return Judgement{Verdict: NoEvidence, Flag: Uncontrolled}, true
	case e.allScore(0):
		return Judgement{Verdict: NoEvidence, Flag: Floor}, true
	case e.allScore(1):
		return Judgement{Verdict: NoEvidence, Flag: Ceiling}, true
	}
	return Judgement{}, false
}

func (e evidence) negligible(interval Interval, effect float64) bool {
	return e.Tasks >= BroadTasks && interval.within(effect)
}

// ruledOut judges a difference that is too small to matter in the trials compared. It
// holds only if the Bounds are as narrow; if they are not, cause is what widened them.
func (e evidence) ruledOut(effect float64, cause Flag) Judgement {
	if e.Bounds.within(effect) {
		return Judgement{Verdict: NoMeaningfulDifference}
	}
	return Judgement{Verdict: NoEvidence, Flag: cause}
}

func (e evidence) direction() Direction {
	if e.Difference > 0 {
		return Better
	}
	return Worse
}

func (e evidence) allScore(score float64) bool {
	differs := func(value float64) bool { return sign(value-score) != 0 }
	return !slices.ContainsFunc(e.strata, func(s stratum) bool {
		return slices.ContainsFunc(s.arm, differs) || slices.ContainsFunc(s.control, differs)
	})
}

// broad reports whether enough tasks agree with the difference, and no single one decides its sign.
func (e evidence) broad() bool {
	way, total, agreeing := sign(e.Difference), e.Difference*float64(e.Tasks), 0
	for _, s := range e.strata {
		difference := s.difference()
		if sign(total-difference) != way {
			return false
		}
		if sign(difference) == way {
			agreeing++
		}
	}
	return way != 0 && agreeing >= BroadTasks
}

func (i Interval) within(limit float64) bool {
	return !atMost(i[0], -limit) && !atMost(limit, i[1])
}

func (e evidence) promising(effect float64) bool {
	return e.Difference != 0 && (atMost(e.permutationP, leadP) || atMost(effect, math.Abs(e.Difference)) && e.unopposed())
}

// unopposed reports whether no two trials of one task point against the difference.
func (e evidence) unopposed() bool {
	return !slices.ContainsFunc(e.strata, func(s stratum) bool {
		if s.pairs != nil {
			return slices.ContainsFunc(s.pairs, func(difference float64) bool { return sign(difference) == -sign(e.Difference) })
		}
		winner, loser := s.arm, s.control
		if e.Difference < 0 {
			winner, loser = loser, winner
		}
		return !atMost(slices.Max(loser), slices.Min(winner))
	})
}

// obstacle explains a lead whose own p-value would have made a finding.
func (e evidence) obstacle(design Design) Flag {
	switch {
	case !e.These.Significant():
		return ""
	case !design.Finished:
		return Unfinished
	case !e.broad():
		return Narrow
	case atMost(e.beforeLooks, Alpha):
		return ManyLooks
	}
	return ManyArms
}
