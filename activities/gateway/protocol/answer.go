package protocol

import (
	"fmt"
	"strings"
)

// BytesPerToken is for estimates, where no model has counted.
const BytesPerToken = 4

// Answer is a made-up reply, in a form that is independent of the protocol.
type Answer struct {
	ID, Model   string
	Text        *string
	Call        *AnswerCall
	InputTokens int // with 0, no output is counted either
	Stream      bool
}

// AnswerCall is the tool call in an Answer.
type AnswerCall struct {
	ID, Tool, Arguments string
	Freeform            bool // its arguments are plain text
}

// OutputTokens estimates the tokens in the encoded content of the answer.
func (a Answer) OutputTokens(content string) int {
	if a.InputTokens == 0 {
		return 0
	}
	return len(content) / BytesPerToken
}

// Comment is a line of a stream that clients skip.
const Comment = ": waiting\n\n"

// EventWriter builds a stream of named server-sent events.
type EventWriter struct {
	strings.Builder
	Count int
}

// Add writes an event whose JSON fields, after its type, are given by a format.
func (w *EventWriter) Add(kind, fields string, args ...any) {
	fmt.Fprintf(&w.Builder, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, fmt.Sprintf(fields, args...))
	w.Count++
}
