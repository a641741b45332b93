package activities

import (
	"slices"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Needs is what an arm's trial takes up on a cluster.
type Needs struct {
	Label  string  `json:",omitempty"`
	Limits []Limit `json:",omitempty"`
}

// Limit bounds the trials that use one model server at once. Each has one request in flight at most.
type Limit struct {
	Server int // a number, since an address may hold a secret
	Trials int
}

func needsOf(e experiments.Experiment) []Needs {
	var servers []string
	return lists.Map(e.Arms, func(arm experiments.Arm) Needs {
		needs := Needs{Label: arm.WorkerLabel()}
		for _, model := range []experiments.Model{arm.At(1).Model, arm.Model} {
			if model.Concurrency == 0 {
				continue
			}
			if !slices.Contains(servers, model.URL) {
				servers = append(servers, model.URL)
			}
			needs.Limits = append(needs.Limits, Limit{Server: slices.Index(servers, model.URL), Trials: model.Concurrency})
		}
		needs.Limits = slices.Compact(needs.Limits)
		return needs
	})
}
