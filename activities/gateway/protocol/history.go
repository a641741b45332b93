package protocol

import (
	"bytes"
	"encoding/json"
	"regexp"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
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
