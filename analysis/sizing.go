package analysis

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	// TargetPower is the chance of success that plans and forecasts aim for.
	TargetPower = 0.8
	// AssumedVariance stands in for a block's variance where there is no history.
	AssumedVariance = 0.25
	// ManyAttempts is the number of attempts per task beyond which more tasks are the better buy.
	ManyAttempts = 30
)

// BlockVariance is the variance of the difference between two trials of one
// task, from groups of repeated scores. It reports false if no group has two.
func BlockVariance(groups [][]float64) (float64, bool) {
	var variances []float64
	for _, scores := range groups {
		if len(scores) > 1 {
			variances = append(variances, stat.Variance(scores, nil))
		}
	}
	return 2 * stat.Mean(variances, nil), len(variances) > 0
}

// EffectiveBlocks is what the attempts at each task are worth, given that tasks
// weigh the same: uneven attempts are worth less than their sum.
func EffectiveBlocks(attempts []int) float64 {
	return float64(len(attempts)) * stat.HarmonicMean(lists.Map(attempts, func(n int) float64 { return float64(n) }), nil)
}

// Sizing relates a fixed design's size to what it can detect.
type Sizing struct {
	Variance float64 // of one block's difference
	Arms     int     // besides the control
}

// Blocks is how many it takes to detect the effect with TargetPower.
func (s Sizing) Blocks(effect float64) float64 {
	return math.Ceil(square(s.reach()) * max(s.Variance, effect) / square(effect))
}

// Detectable is the smallest effect that so many blocks detect with TargetPower. It may exceed 1.
func (s Sizing) Detectable(blocks float64) float64 {
	return max(s.reach()*math.Sqrt(s.Variance/blocks), square(s.reach())/blocks)
}

// Power is the chance that so many blocks detect the effect.
func (s Sizing) Power(blocks, effect float64) float64 {
	return distuv.UnitNormal.CDF(effect*math.Sqrt(blocks/max(s.Variance, effect)) - s.critical())
}

// critical is how many standard errors from zero a finding must lie.
func (s Sizing) critical() float64 { return critical(Alpha / float64(s.Arms)) }

// reach is how many standard errors from zero the true effect must lie.
func (s Sizing) reach() float64 { return s.critical() + distuv.UnitNormal.Quantile(TargetPower) }
