package grading

import (
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

func total(results []notebook.CheckResult) (sum float64) {
	for _, result := range results {
		sum += result.Earned()
	}
	return sum
}

// above gives those of the results that are higher than the other of their name.
func above(results, others []notebook.CheckResult) []notebook.CheckResult {
	return compared(results, others, func(own, other float64) bool { return own > other })
}

// below gives those of the results that are lower than the other of their name.
func below(results, others []notebook.CheckResult) []notebook.CheckResult {
	return compared(results, others, func(own, other float64) bool { return own < other })
}

func compared(results, others []notebook.CheckResult, holds func(own, other float64) bool) []notebook.CheckResult {
	byName := named(others)
	return lists.Filter(results, func(result notebook.CheckResult) bool {
		other, found := byName[result.Name]
		return found && holds(result.Earned(), other.Earned())
	})
}

// replaced takes the newer result of each name that has one.
func replaced(results, newer []notebook.CheckResult) []notebook.CheckResult {
	byName := named(newer)
	return lists.Map(results, func(result notebook.CheckResult) notebook.CheckResult {
		if other, found := byName[result.Name]; found {
			return other
		}
		return result
	})
}

func named(results []notebook.CheckResult) map[string]notebook.CheckResult {
	byName := make(map[string]notebook.CheckResult, len(results))
	for _, result := range results {
		byName[result.Name] = result
	}
	return byName
}
