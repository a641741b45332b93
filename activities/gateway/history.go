package gateway

import (
	"bytes"
)

// history is the encoded messages of a conversation.
type history struct {
	entries []byte // with commas between; only appended to, until a restart
	latest  int    // where in entries the latest turn begins
}

func (h *history) push(entry []byte) {
	if len(h.entries) > 0 {
		h.entries = append(h.entries, ',')
	}
	h.entries = append(h.entries, entry...)
}

func (h *history) added(text string) bool {
	quoted, err := encodeObject(text, nil)
	return err == nil && bytes.Contains(h.entries[h.latest:], quoted[1:len(quoted)-1])
}
