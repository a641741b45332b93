package analysis

// Stop is the result of a sequential test on a pair's trials. Its p-value and
// interval replace those of a fixed design, which stopping early would make invalid.
type Stop struct {
	P          float64                      // adjusted for the arms, but not for looks
	IntervalAt func(level float64) Interval // for all arms at once
	Direction  Direction                    // set if the test stopped on a difference
	Futile     bool                         // a worthwhile gain is unlikely, and no further trial is due
	Awaits     Need                         // MoreBlocks, MoreBudget or ValidTrials; empty if no further trial can run
}

// CompareStopped judges one pair of a sequential design. rescore runs the test again
// with scores imputed to the invalid trials, and returns the trials behind that result.
func CompareStopped(pair Pair, stop Stop, design Design, rescore func(Imputation) (Pair, Stop)) Comparison {
	e := testStopped(pair, stop, design)
	e.InvalidAsZero = e.Judgement
	if pair.hasInvalid() {
		rescored := func(f Imputation) evidence {
			pair, stop := rescore(f)
			return testStopped(pair.scoringInvalid(f), stop, design)
		}
		e.InvalidAsZero = rescored(Imputation{}).Judgement
		low, high := rescored(Imputation{Control: 1}), rescored(Imputation{Arm: 1})
		e.widen(Interval{low.Bounds[0], high.Bounds[1]}, design.Effect)
		switch {
		case e.Flag == DependsOnInvalid && stop.Futile:
			e.Judgement = Judgement{Verdict: NotBetter}
		case e.Direction == Worse:
			e.Judgement = e.limitedBy(high.Judgement)
		default:
			e.Judgement = e.limitedBy(low.Judgement)
		}
	}
	e.Remedy = Remedy{Needs: e.needs(stop)}
	return e.Comparison
}

func testStopped(pair Pair, stop Stop, design Design) evidence {
	e := testPair(pair)
	hint := e.promising(design.Effect) // the fixed design's p will do, since a lead guarantees nothing
	e.looks = design.Looks + pair.Looks
	e.These, e.Like = Test{Interval: stop.IntervalAt(Alpha), P: stop.P, Adjusted: afterLooks(stop.P, e.looks), Method: Betting}, Test{}
	e.afterLooks = stop.IntervalAt(Alpha / lookCost(e.looks))
	e.Bounds = e.afterLooks.overAll(e.Tasks, design.Screened)
	shown := e.Difference != 0 && stop.Direction == e.direction() && e.broad()
	degenerate, isDegenerate := e.degenerate()
	switch {
	case isDegenerate:
		e.Judgement = degenerate
	case shown && atMost(e.These.Adjusted, Alpha):
		e.Judgement = Judgement{Verdict: Finding, Direction: stop.Direction}
	case e.negligible(e.Bounds, design.Effect):
		e.Judgement = Judgement{Verdict: NoMeaningfulDifference}
	case shown:
		e.Judgement = Judgement{Lead, stop.Direction, ManyLooks}
	case stop.Futile:
		e.Judgement = Judgement{Verdict: NotBetter}
	case e.negligible(e.afterLooks, design.Effect):
		e.Judgement = Judgement{Verdict: NoEvidence, Flag: Screened}
	case stop.Direction != "":
		e.Judgement = Judgement{Lead, stop.Direction, Narrow}
	case e.These.Significant() && e.Difference != 0: // significant only before allowing for looks
		e.Judgement = Judgement{Lead, e.direction(), ManyLooks}
	case hint:
		e.Judgement = Judgement{Verdict: Lead, Direction: e.direction()}
	default:
		e.Judgement = Judgement{Verdict: NoEvidence}
	}
	return e
}

// needs makes no forecast: a sequential design runs on by itself, and cannot be extended.
func (e evidence) needs(stop Stop) Need {
	switch {
	case e.Verdict.IsFinding() || e.Verdict == NoMeaningfulDifference || e.Verdict == NotBetter:
		return Nothing
	case stop.Awaits == MoreBlocks || stop.Awaits == MoreBudget:
		return stop.Awaits
	case e.Flag == DependsOnInvalid && stop.Awaits == ValidTrials:
		return ValidTrials
	case e.Flag == Screened:
		return ScreenedTasks
	case e.Flag == Uncontrolled:
		return SharedTrials
	case e.Flag == Floor || e.Flag == Ceiling || e.Flag == Narrow || e.Tasks < BroadTasks:
		return MoreTasks
	}
	return NewExperiment
}
