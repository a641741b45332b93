package notebook

import (
	"cmp"
	"slices"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// Served is a model that answered, as its server named it.
type Served struct {
	Asked string `json:"asked"` // the model's id in the experiment
	Route string `json:"route"` // a digest of its address, headers and extra fields, which may choose a provider
	transcript.Server
}

// ServedIn lists who answered a ticket's turns.
func ServedIn(model experiments.Model, turns []transcript.Turn) (all []Served) {
	choices := []string{model.URL, string(model.Extra)}
	if len(model.Headers) > 0 {
		choices = append(choices, digest.Of(model.Headers))
	}
	route := digest.Of(choices)[:8]
	for _, turn := range turns {
		if served := (Served{model.ID, route, turn.Server}); turn.Server.Model != "" && !slices.Contains(all, served) {
			all = append(all, served)
		}
	}
	return all
}

// DistinctServed sorts the list in place, and drops repeats.
func DistinctServed(all []Served) []Served {
	slices.SortFunc(all, func(a, b Served) int {
		return cmp.Or(cmp.Compare(a.Asked, b.Asked), cmp.Compare(a.Route, b.Route), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Provider, b.Provider))
	})
	return slices.Compact(all)
}
