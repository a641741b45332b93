package analysis

import (
	"slices"
	"sort"

	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// Split holds a measure's values among trials that were run alike: one arm on one task.
type Split struct{ Failures, Passes []float64 }

// Measure is something taken from transcripts, split by how the trials ended.
type Measure struct {
	Name   string
	Splits []Split
}

// Discriminator says how well a measure separates failures from passes.
type Discriminator struct {
	Measure  string  `json:"measure"`
	Cells    int     `json:"cells"` // the splits that have both
	AUC      float64 `json:"auc"`   // the chance that a failure has the higher value, ties counting half
	P        float64 `json:"p"`
	Adjusted float64 `json:"p_adjusted"` // for the number of measures
	Verdict  Verdict `json:"verdict"`    // never more than a lead: failing may be what moves the measure
}

// Discriminate tests the measures together, within splits only. It leaves out
// those that never vary inside a split with both passes and failures.
func Discriminate(measures []Measure) []Discriminator {
	all := slices.DeleteFunc(parallel.Map(measures, Measure.examine), func(d Discriminator) bool { return d.Cells == 0 })
	for i, adjusted := range Holm(lists.Map(all, func(d Discriminator) float64 { return d.P })) {
		all[i].Adjusted, all[i].Verdict = adjusted, NoEvidence
		if atMost(adjusted, leadP) {
			all[i].Verdict = Lead
		}
	}
	return all
}

func (m Measure) examine() Discriminator {
	var strata []stratum
	var weighted, weights float64
	for _, split := range m.Splits {
		if len(split.Failures) == 0 || len(split.Passes) == 0 {
			continue
		}
		// The failures' mean rank minus the passes' is n × (AUC − ½). The scale turns that into weight × (AUC − ½).
		failures, passes := float64(len(split.Failures)), float64(len(split.Passes))
		weight := failures * passes / (failures + passes + 1)
		s := split.ranked(weight / (failures + passes))
		strata, weighted, weights = append(strata, s), weighted+s.difference(), weights+weight
	}
	if varying, _ := poolStrata(strata); len(varying) == 0 {
		return Discriminator{}
	}
	p, _ := permutationTest(strata)
	return Discriminator{Measure: m.Name, Cells: len(strata), AUC: max(0, min(1, 0.5+weighted/weights)), P: p}
}

// ranked replaces each value by its scaled mid-rank. The failures take the arm's place.
func (s Split) ranked(scale float64) stratum {
	pooled := slices.Sorted(slices.Values(slices.Concat(s.Failures, s.Passes)))
	rank := func(value float64) float64 {
		below := sort.SearchFloat64s(pooled, value)
		notAbove := sort.Search(len(pooled), func(i int) bool { return pooled[i] > value })
		return scale * float64(below+notAbove) / 2
	}
	return stratum{arm: lists.Map(s.Failures, rank), control: lists.Map(s.Passes, rank)}
}
