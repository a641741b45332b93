package analysis

import "gonum.org/v1/gonum/stat/distuv"

// Label says whether a task can show a difference between arms.
type Label string

// The labels.
const (
	FloorTask       Label = "floor"   // nearly always failed
	CeilingTask     Label = "ceiling" // nearly always passed
	InformativeTask Label = "informative"
	TooFewRuns      Label = "too_few_runs"
)

// Screening is a task's label, and the 80% bounds on its mean score behind it.
type Screening struct {
	Lower float64 `json:"lower"`
	Upper float64 `json:"upper"`
	Label Label   `json:"label"`
}

// Screen labels a task from the sum of its scores, which may be fractional.
func Screen(sum float64, trials int) Screening {
	const (
		tail           = 0.1
		extremeMean    = 0.2  // from either end of the scale
		extremeBound   = 0.35 // likewise
		fewestInformed = 4
	)
	s, n := Screening{Lower: 0, Upper: 1, Label: TooFewRuns}, float64(trials)
	if trials == 0 {
		return s
	}
	if sign(sum) > 0 {
		s.Lower = distuv.Beta{Alpha: sum, Beta: n - sum + 1}.Quantile(tail)
	}
	if sign(n-sum) > 0 {
		s.Upper = distuv.Beta{Alpha: sum + 1, Beta: n - sum}.Quantile(1 - tail)
	}
	low, high := !atMost(extremeMean, sum/n), !atMost(sum/n, 1-extremeMean)
	switch {
	case low && s.Upper < extremeBound:
		s.Label = FloorTask
	case high && s.Lower > 1-extremeBound:
		s.Label = CeilingTask
	case !low && !high && trials >= fewestInformed:
		s.Label = InformativeTask
	}
	return s
}
