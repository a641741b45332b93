package analysis

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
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

// Sizing gives a rough size for a fixed design, from a formula. It sets a sequential design's default cap.
type Sizing struct {
	Variance float64 // of one block's difference
	Arms     int     // besides the control
}

// Blocks is how many it takes to detect the effect with TargetPower.
func (s Sizing) Blocks(effect float64) float64 {
	reach := critical(Alpha/float64(s.Arms)) + distuv.UnitNormal.Quantile(TargetPower)
	return math.Ceil(square(reach) * max(s.Variance, effect) / square(effect))
}
