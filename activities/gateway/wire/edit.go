package wire

import (
	"cmp"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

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

// Apply returns the request with the edit made, and the names of the tools that it still offers.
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

// Outgoing returns the request as it is, to be edited.
func (r *Request) Outgoing() *protocol.Outgoing {
	return &protocol.Outgoing{Settings: maps.Clone(r.Settings), History: lists.Map(r.Items, func(it protocol.Item) string { return it.Raw })}
}

// Adopt returns another request's history from the model's first reply on, converted so that it can join this one.
func (r *Request) Adopt(other *Request) []string {
	first := slices.IndexFunc(other.Items, byModel)
	if first < 0 {
		return nil
	}
	return r.Protocol.Adopt(other.Outgoing().History[first:], r.offered().freeform)
}

// maxToolGroups is how deep tools may be grouped. Codex goes one deep.
const maxToolGroups = 8

// Tools names the tools that the request offers.
func (r *Request) Tools() []string { return r.offered().kept }

// IsFreeform reports whether a tool takes plain text for its arguments.
func (r *Request) IsFreeform(tool string) bool { return slices.Contains(r.offered().freeform, tool) }

func (r *Request) offered() toolFilter {
	filter := toolFilter{Edit: Edit{WebTools: true}, protocol: r.Protocol}
	filter.list(r.Settings.Get("tools"), 0)
	for _, it := range r.Items {
		filter.item(it)
	}
	return filter
}

// toolFilter takes tools out of a request, and names those that it leaves.
type toolFilter struct {
	Edit
	protocol       protocol.Protocol
	kept, freeform []string
}

func (f *toolFilter) allows(name string) bool { return f.Allows == nil || f.Allows(name) }

func (f *toolFilter) item(it protocol.Item) string {
	if it.Role != protocol.ToolList {
		return it.Raw
	}
	return rawjson.With(it.Raw, "tools", f.list(gjson.Get(it.Raw, "tools"), 0))
}

func (f *toolFilter) list(tools gjson.Result, depth int) string {
	var kept []string
	for _, entry := range tools.Array() {
		tool := f.protocol.Tool(entry)
		switch name := cmp.Or(tool.Name, entry.Get("type").Str); {
		case tool.AtProvider && !f.WebTools || depth > maxToolGroups:
		case tool.Members.Exists():
			if members := f.list(tool.Members, depth+1); members != "[]" {
				kept = append(kept, rawjson.With(entry.Raw, "tools", members))
			}
		case f.allows(name):
			kept, f.kept = append(kept, entry.Raw), append(f.kept, name)
			if tool.Freeform {
				f.freeform = append(f.freeform, name)
			}
		}
	}
	return rawjson.List(kept)
}
