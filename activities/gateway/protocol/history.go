package protocol

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// History is the encoded items of a conversation.
type History struct {
	Items  []byte // with commas between; only appended to, until a restart
	latest int    // where in Items the latest turn begins
}

// BeginTurn marks what follows as new.
func (h *History) BeginTurn() { h.latest = len(h.Items) }

// Added reports whether the text is in the latest turn, or before the first if there is none.
func (h *History) Added(text string) bool {
	quoted := rawjson.Encode(text)
	return bytes.Contains(h.Items[h.latest:], []byte(quoted[1:len(quoted)-1]))
}

// Push encodes an item at the end of a history, with the fields of the object extra after its own.
func Push[T any](h *History, item T, extra json.RawMessage) error {
	encoded, err := rawjson.Marshal(item, extra)
	if err != nil {
		return err
	}
	if len(h.Items) > 0 {
		h.Items = append(h.Items, ',')
	}
	h.Items = append(h.Items, encoded...)
	return nil
}

var validToolName = regexp.MustCompile(`^[\w-]{1,64}$`)

// WellFormed replaces the parts of a call for which servers reject the whole history.
func WellFormed(call transcript.Call) transcript.Call {
	if call.Malformed && !validToolName.MatchString(call.Tool) {
		call.Tool = "invalid_name"
	}
	if call.Malformed && !rawjson.IsObject(call.Arguments) {
		call.Arguments = "{}"
	}
	return call
}

// Prefix is a conversation in which nothing changes once sent, not even the
// tools, for servers that cache a request by how it begins.
type Prefix struct {
	History
	Tools   []Tool
	Allowed []string // the tools that the model was told are left; nil means all
	system  string
}

// Restart empties the conversation, and reports whether this is its first start.
func (p *Prefix) Restart(system string) (first bool) {
	first = p.Items == nil
	*p = Prefix{Tools: p.Tools, system: system}
	return first
}

// Offer keeps only the first list of tools. When it shrinks later, MessageAfter tells the model instead.
func (p *Prefix) Offer(tools []Tool) {
	if p.Items == nil {
		p.Tools = tools
	}
}

// OffersOnly is as in Source.
func (p *Prefix) OffersOnly(names []string) bool {
	return p.Allowed != nil && !slices.ContainsFunc(p.Allowed, func(name string) bool { return !slices.Contains(names, name) })
}

// Added is as in Source.
func (p *Prefix) Added(text string) bool {
	return p.History.Added(text) || p.latest == 0 && strings.Contains(p.system, text)
}

// MessageAfter is the message that follows a turn's results. It names the tools that a rule has left.
func (p *Prefix) MessageAfter(turn transcript.Turn) string {
	message := turn.Answer()
	for _, firing := range turn.Fired {
		if firing.Action != transcript.Narrow {
			continue
		}
		offered := lists.Map(p.Tools, func(tool Tool) string { return tool.Name })
		p.Allowed = slices.DeleteFunc(offered, func(name string) bool { return !slices.Contains(firing.Tools, name) })
		if notice := ToolsLeft(firing.Tools); !strings.Contains(message, notice) {
			message = strings.TrimPrefix(message+"\n\n"+notice, "\n\n")
		}
	}
	return message
}

// ToolsLeft tells a model that a rule has taken tools away.
func ToolsLeft(names []string) string {
	return "From here on, the only tools are " + strings.Join(names, ", ") + "."
}

// CallMark is a placeholder for a call among the stored parts of a reply, since the call may still be repaired.
const CallMark = `{"type":"call"}`

// KeepParts builds the Extra of a turn that has more than text and calls. It stores all the parts in order, under name.
func KeepParts(name string, parts []string) json.RawMessage {
	return json.RawMessage(`{"` + name + `":` + rawjson.List(parts) + "}")
}

// ReplayParts returns the parts that KeepParts stored, or else text, with the encoded calls in place of their marks.
func ReplayParts(turn transcript.Turn, name string, text json.RawMessage, calls []json.RawMessage) []json.RawMessage {
	var parts []json.RawMessage
	kept := gjson.GetBytes(turn.Extra, name)
	if !kept.Exists() && strings.TrimSpace(turn.Text) != "" {
		parts = append(parts, text)
	}
	for _, part := range kept.Array() {
		if part.Raw != CallMark {
			parts = append(parts, json.RawMessage(part.Raw))
		} else if len(calls) > 0 {
			parts, calls = append(parts, calls[0]), calls[1:]
		}
	}
	return append(parts, calls...)
}
