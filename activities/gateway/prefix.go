package gateway

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// prefix is what Messages and Responses keep of a conversation. Nothing in it
// changes once sent, not even the tools, because both cache a request by how it begins.
type prefix struct {
	history
	tools   []Tool
	allowed []string // the tools that the model was told are left; nil means all
	system  string
}

// restart empties the conversation, and reports whether there was none yet.
func (p *prefix) restart(system string) (first bool) {
	first = p.entries == nil
	*p = prefix{tools: p.tools, system: system}
	return first
}

func (p *prefix) offer(tools []Tool) {
	if p.entries == nil {
		p.tools = tools
	}
}

func (p *prefix) offersOnly(names []string) bool {
	return p.allowed != nil && !slices.ContainsFunc(p.allowed, func(name string) bool { return !slices.Contains(names, name) })
}

func (p *prefix) added(text string) bool {
	return p.history.added(text) || p.latest == 0 && strings.Contains(p.system, text)
}

// answer is the message that follows a turn's results. It names the tools that a rule has left.
func (p *prefix) answer(turn transcript.Turn) string {
	answer := turn.Answer()
	for _, firing := range turn.Fired {
		if firing.Action != transcript.Narrow {
			continue
		}
		p.allowed = slices.DeleteFunc(toolNames(p.tools), func(name string) bool { return !slices.Contains(firing.Tools, name) })
		if notice := toolsLeft(firing.Tools); !strings.Contains(answer, notice) {
			answer = strings.TrimPrefix(answer+"\n\n"+notice, "\n\n")
		}
	}
	return answer
}

func appendEntry[T any](p *prefix, entry T) error {
	encoded, err := encodeObject(entry, nil)
	if err != nil {
		return err
	}
	p.push(encoded)
	return nil
}

// A turn that has more than text and calls keeps all its parts in order, under one of these
// names in its Extra. A call leaves only callMark there, since the reviewer may yet mend it.
const (
	anthropicParts = "anthropic_content"
	responsesParts = "responses_output"
	callMark       = `{"type":"call"}`
)

func keepParts(name string, parts []string) json.RawMessage {
	return json.RawMessage(`{"` + name + `":[` + strings.Join(parts, ",") + "]}")
}

// replayParts gives a turn's parts as they came, or else text, with the encoded calls in their places.
func replayParts(turn transcript.Turn, name string, text json.RawMessage, calls []json.RawMessage) []json.RawMessage {
	var parts []json.RawMessage
	kept := gjson.GetBytes(turn.Extra, name)
	if !kept.Exists() && strings.TrimSpace(turn.Text) != "" {
		parts = append(parts, text)
	}
	for _, part := range kept.Array() {
		if part.Raw != callMark {
			parts = append(parts, json.RawMessage(part.Raw))
		} else if len(calls) > 0 {
			parts, calls = append(parts, calls[0]), calls[1:]
		}
	}
	return append(parts, calls...)
}
