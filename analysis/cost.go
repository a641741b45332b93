package analysis

import "slices"

// The directions of a verdict on cost.
const (
	Cheaper Direction = "cheaper"
	Dearer  Direction = "dearer"
)

// CostEffect is the smallest change of cost worth acting on, as a share of the control's.
const CostEffect = 0.1

// CostComparison is a verdict on what an arm costs.
type CostComparison struct {
	Ratio
	Adjusted  float64    `json:"p_adjusted"` // for the number of arms, and of looks
	Verdict   Verdict    `json:"verdict"`
	Direction *Direction `json:"direction"`
}

// Found reports whether the verdict is a finding in this direction. It is false of nil.
func (c *CostComparison) Found(direction Direction) bool {
	return c != nil && c.Verdict.IsFinding() && *c.Direction == direction
}

// CompareCost judges one of a fixed design's comparisons of cost. It is nil if there is no ratio.
func CompareCost(pair UsePair, design Design, comparisons int) *CostComparison {
	ratio, known := CompareUse(pair)
	if !known {
		return nil
	}
	c := &CostComparison{Ratio: ratio, Adjusted: afterLooks(ratio.P*float64(comparisons), design.Looks+pair.Looks)}
	c.judge(design.Finished && pair.tasks() >= BroadTasks)
	return c
}

// CompareStoppedCost judges cost by a sequential test's p, which allows for the arms, and its interval.
func CompareStoppedCost(pair UsePair, p float64, interval *Interval, design Design) *CostComparison {
	ratio, known := CompareUse(pair)
	if !known {
		return nil
	}
	hint := ratio.P // the fixed design's p will do for a lead
	ratio.P, ratio.Interval, ratio.Method = p, interval, Betting
	c := &CostComparison{Ratio: ratio, Adjusted: afterLooks(p, design.Looks+pair.Looks)}
	if c.judge(pair.tasks() >= BroadTasks); c.Verdict == NoEvidence && atMost(hint, leadP) {
		c.Verdict, c.Direction = Lead, c.direction()
	}
	return c
}

func (c *CostComparison) judge(maySettle bool) {
	switch {
	case maySettle && atMost(c.Adjusted, Alpha):
		c.Verdict, c.Direction = Finding, c.direction()
	case maySettle && c.Interval != nil && c.Interval[0] > 1-CostEffect && c.Interval[1] < 1+CostEffect:
		c.Verdict = NoMeaningfulDifference
	case atMost(c.P, leadP):
		c.Verdict, c.Direction = Lead, c.direction()
	default:
		c.Verdict = NoEvidence
	}
}

func (c *CostComparison) direction() *Direction {
	if c.Ratio.Ratio < 1 {
		return new(Cheaper)
	}
	return new(Dearer)
}

func (p UsePair) tasks() int {
	strata, _ := stratify(amounts(p.Arm), amounts(p.Control))
	return len(strata)
}

// AssumedLimit stands in for a budget: the most that a trial is taken to be able to cost. No number of trials
// could rule out a runaway of any size. It is 0 if some amount is unknown.
func (p UsePair) AssumedLimit() (limit float64) {
	arm, armKnown := MeanUse(p.Arm)
	control, controlKnown := MeanUse(p.Control)
	if !armKnown || !controlKnown {
		return 0
	}
	for _, use := range slices.Concat(p.Arm, p.Control) {
		limit = max(limit, 2**use.Amount)
	}
	return max(limit, OutlierFactor*max(arm, control))
}

// MostLost is the lower end of the difference in score, for all of a fixed design's comparisons at once,
// whatever the invalid trials and the screened tasks would have scored.
func MostLost(pair Pair, design Design, comparisons int) float64 {
	return pair.worstCase(design, comparisons)[0]
}
