package wire

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/providers"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// Edit is all that the gateway changes in an agent's request. A zero value keeps the agent's own.
type Edit struct {
	Model    experiments.Model
	Allows   func(tool string) bool // nil allows all
	WebTools bool                   // keep the tools that the provider runs
	Insert   map[int][]string       // items to put before a position of the history
}

// Apply gives the request with the edit made, and the names of the tools that it still offers.
func (r *Request) Apply(edit Edit) (edited *protocol.Outgoing, tools []string) {
	filter := toolFilter{Edit: edit, protocol: r.Protocol}
	edited = &protocol.Outgoing{Settings: maps.Clone(r.Settings), History: make([]string, 0, len(r.Items))}
	settings := edited.Settings
	if offered := settings.Get("tools"); offered.IsArray() {
		settings.Set("tools", filter.list(offered, 0))
	}
	for i := 0; i <= len(r.Items); i++ {
		for _, added := range edit.Insert[i] {
			edited.History = r.Protocol.Append(edited.History, added)
		}
		if i < len(r.Items) {
			edited.History = append(edited.History, filter.item(r.Items[i]))
		}
	}
	// Servers refuse an empty list of tools, and a choice of one that is not there.
	if string(settings["tools"]) == "[]" {
		settings.Remove("tools")
	}
	if chosen := r.Protocol.Tool(settings.Get("tool_choice")).Name; len(filter.kept) == 0 || chosen != "" && !filter.allows(chosen) {
		settings.Remove("tool_choice")
	}
	settings.Set("model", rawjson.Encode(cmp.Or(edit.Model.ID, r.Model())))
	settings.Remove("models") // OpenRouter's fallbacks for the model
	if !edit.WebTools {
		settings.Remove(providers.ServerSideFields...)
	}
	r.Protocol.Impose(edited, edit.Model)
	settings.Merge(string(edit.Model.Extra))
	return edited, filter.kept
}

// Outgoing gives the request as it is, to be edited.
func (r *Request) Outgoing() *protocol.Outgoing {
	return &protocol.Outgoing{Settings: maps.Clone(r.Settings), History: lists.Map(r.Items, func(it protocol.Item) string { return it.Raw })}
}

// Adopt takes the history of another request, from the model's first reply on, and fits it to go into this one.
func (r *Request) Adopt(other *Request) []string {
	first := slices.IndexFunc(other.Items, byModel)
	if first < 0 {
		return nil
	}
	return r.Protocol.Adopt(other.Outgoing().History[first:], r.offered().freeform)
}
