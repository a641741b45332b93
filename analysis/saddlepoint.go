package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// certain is the z-score that stands for a probability of 1.
const certain = 38

// aboveZero takes the coefficients of a sum of independent exponential weights, and gives the chance that
// the sum is above zero, as a z-score. It uses the saddlepoint approximation, which is accurate far into the tails.
func aboveZero(coefficients []float64) float64 {
	const negligible = 1e-15
	least, most := floats.Min(coefficients), floats.Max(coefficients)
	switch {
	case most <= negligible:
		return -certain
	case least >= -negligible:
		return certain
	}
	t, curvature := saddlepoint(coefficients, 1/least, 1/most)
	// Multiplying first saves most of the logarithms.
	var logs float64
	for chunk := range slices.Chunk(coefficients, 16) {
		product := 1.0
		for _, c := range chunk {
			product *= 1 - t*c
		}
		logs += math.Log(product)
	}
	w := math.Copysign(math.Sqrt(2*max(0, logs)), t)
	if math.Abs(w) < 1e-3 { // the correction is lost in rounding, and the chance is about a half
		return -w
	}
	return max(-certain, min(certain, -w-math.Log(t*math.Sqrt(curvature)/w)/w))
}

// saddlepoint finds where the sum's cumulant generating function is flat, by Newton's method within its domain.
func saddlepoint(coefficients []float64, low, high float64) (t, curvature float64) {
	for range 200 {
		var slope float64
		curvature = 0
		for _, c := range coefficients {
			tilted := c / (1 - t*c)
			slope += tilted
			curvature += tilted * tilted
		}
		if slope*slope <= 1e-12*curvature {
			break
		}
		if slope > 0 {
			high = t
		} else {
			low = t
		}
		if t -= slope / curvature; t <= low || t >= high {
			t = (low + high) / 2
		}
	}
	return t, curvature
}

// crossing finds where f turns from negative at from to positive at to, or gives to if it never does.
// It is the Anderson-Björck method, which needs few steps where f is nearly straight.
func crossing(f func(float64) float64, from, to float64) float64 {
	atFrom := f(from)
	if atFrom >= 0 {
		return from
	}
	// With many trials the crossing is near, and f is slow to compute far out.
	near := from + (to-from)/32
	atTo := f(near)
	if atTo > 0 {
		to = near
	} else if from, atFrom, atTo = near, atTo, f(to); atTo <= 0 {
		return to
	}
	for range 100 {
		x := (from*atTo - to*atFrom) / (atTo - atFrom)
		atX := f(x)
		switch shrink := 1 - atX/atTo; {
		case atX*atTo < 0:
			from, atFrom = to, atTo
		case shrink > 0:
			atFrom *= shrink
		default:
			atFrom /= 2
		}
		if to, atTo = x, atX; math.Abs(atX) < 1e-6 || math.Abs(to-from) < tolerance {
			break
		}
	}
	return to
}
