package wire

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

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
