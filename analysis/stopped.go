package analysis

// Stop is what a sequential test made of a pair's trials. Its p-value and
// interval replace those of a fixed design, which stopping would make invalid.
type Stop struct {
	Test      Test
	Direction Direction // set if the test stopped on a difference
	Futile    bool      // it stopped because a worthwhile gain is unlikely
	Spent     bool      // it will get no further trial
}

// CompareStopped judges one pair of a sequential design. Rescore runs the test
// again with the invalid trials given scores, and gives the trials behind that result.
func CompareStopped(pair Pair, stop Stop, design Design, rescore func(Fill) (Pair, Stop)) Comparison {
	e := weighStopped(pair, stop, design)
	e.InvalidAsZero = e.Judgement
	if pair.hasInvalid() {
		judged := func(f Fill) Judgement {
			pair, stop := rescore(f)
			return weighStopped(pair.scoringInvalid(f), stop, design).Judgement
		}
		e.InvalidAsZero = judged(Fill{})
		_, low := rescore(Fill{Control: 1})
		_, high := rescore(Fill{Arm: 1})
		e.widen(Interval{low.Test.Interval[0], high.Test.Interval[1]}.overAll(e.Tasks, design.Screened), design.Effect)
		if e.Direction == Worse {
			e.Judgement = e.limitedBy(judged(Fill{Arm: 1}))
		} else if e.Verdict.IsFinding() {
			e.Judgement = e.limitedBy(judged(Fill{Control: 1}))
		}
	}
	e.Remedy = Remedy{Needs: e.needs(stop)}
	return e.Comparison
}

func weighStopped(pair Pair, stop Stop, design Design) evidence {
	e := weigh(pair)
	hint := e.promising(design.Effect) // by the fixed design's p, since a lead promises nothing
	e.These, e.Like = stop.Test, Test{}
	e.Bounds = e.These.Interval.overAll(e.Tasks, design.Screened)
	agrees := e.Difference != 0 && stop.Direction == e.direction()
	flat, isFlat := e.flat()
	switch {
	case isFlat:
		e.Judgement = flat
	case agrees && e.broad():
		e.Judgement = Judgement{Verdict: Finding, Direction: stop.Direction}
	case e.negligible(e.These.Interval, design.Effect):
		e.Judgement = e.ruledOut(design.Effect, Screened)
	case stop.Futile:
		e.Judgement = Judgement{Verdict: NotBetter}
	case stop.Direction != "":
		e.Judgement = Judgement{Lead, stop.Direction, Narrow}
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
	case !stop.Spent:
		return MoreBlocks
	case e.Flag == DependsOnInvalid:
		return ValidTrials
	case e.Flag == Screened:
		return ScreenedTasks
	case e.Flag == Uncontrolled:
		return SharedTrials
	case e.Flag != "" || e.Tasks < BroadTasks:
		return MoreTasks
	}
	return NewExperiment
}
