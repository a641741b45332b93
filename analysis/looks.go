package analysis

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// lookCost is how much stricter a test is after so many further looks. They
// spend Alpha/2, Alpha/4 and so on, which is less than Alpha however many follow.
func lookCost(looks int) float64 { return math.Exp2(float64(looks)) }

// afterLooks raises a p-value to allow for further looks.
func afterLooks(p float64, looks int) float64 { return min(1, p*lookCost(looks)) }

func (i Interval) standardError() float64 { return (i[1] - i[0]) / 2 / critical(Alpha) }

// critical is how many standard errors from zero a two-sided test at this level asks for.
func critical(level float64) float64 { return -distuv.UnitNormal.Quantile(level / 2) }
