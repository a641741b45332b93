package protocol

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// CallMark stands for a call among the kept parts of a reply, since the call itself may yet be corrected.
const CallMark = `{"type":"call"}`

// KeepParts is the Extra of a turn that has more than text and calls: all its parts in order, under a protocol's name for them.
func KeepParts(name string, parts []string) json.RawMessage {
	return json.RawMessage(`{"` + name + `":` + rawjson.List(parts) + "}")
}

// ReplayParts gives a turn's parts as they came, or else text, with the encoded calls in their places.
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
