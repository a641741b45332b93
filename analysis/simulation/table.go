package simulation

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// Pairing is two arms of a table of results, with each cell's mean score taken as its chance of passing.
type Pairing struct {
	World
	ArmName, ControlName string
}

// Pairings lists every ordered pair of arms that share a task, on the tasks that they share.
func Pairings(entries []notebook.Entry) []Pairing {
	scores := map[string]map[string][]float64{}
	for _, entry := range entries {
		if !analysis.ValidScore(entry.Score) {
			continue
		}
		if scores[entry.Arm] == nil {
			scores[entry.Arm] = map[string][]float64{}
		}
		scores[entry.Arm][entry.Task] = append(scores[entry.Arm][entry.Task], *entry.Score)
	}
	var pairings []Pairing
	arms := slices.Sorted(maps.Keys(scores))
	for _, arm := range arms {
		for _, control := range arms {
			if pairing := pair(scores[arm], scores[control]); len(pairing.Arm) > 0 {
				pairing.ArmName, pairing.ControlName = arm, control
				pairings = append(pairings, pairing)
			}
		}
	}
	return pairings
}

func pair(arm, control map[string][]float64) Pairing {
	var pairing Pairing
	for _, task := range slices.Sorted(maps.Keys(arm)) {
		if control[task] != nil {
			pairing.Arm = append(pairing.Arm, stat.Mean(arm[task], nil))
			pairing.Control = append(pairing.Control, stat.Mean(control[task], nil))
		}
	}
	return pairing
}
