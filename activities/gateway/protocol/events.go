package protocol

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"
)

// MaxPieceBytes bounds one event, a reply that is not streamed, and what a stream adds up to.
const MaxPieceBytes = 16 << 20

// ErrEndedEarly means that a stream was closed cleanly before its reply was complete.
var ErrEndedEarly = errors.New("the stream ended early")

// EndedEarly wraps ErrEndedEarly, adding that the url may serve another protocol than api.
func EndedEarly(api string) error {
	return fmt.Errorf("%w, or the url is not a %s server", ErrEndedEarly, api)
}

// EventReader gathers a reply of a protocol whose stream is typed events.
type EventReader interface {
	// AddWhole takes a reply that was not streamed.
	AddWhole(body gjson.Result) error
	// AddEvent reports whether the event was the last.
	AddEvent(kind string, event gjson.Result) (last bool, err error)
	Reply() (Reply, error)
}

// ReadEvents reads a reply, streamed or not. api names the protocol in errors.
func ReadEvents(body *bufio.Reader, into EventReader, api string) (Reply, error) {
	whole, err := IsWhole(body)
	if err != nil {
		return Reply{}, err
	}
	if whole {
		err = feedWhole(body, into)
	} else {
		err = feedStream(body, into, api)
	}
	if err != nil {
		return Reply{}, err
	}
	return into.Reply()
}

// ReadWhole reads a reply that is not streamed.
func ReadWhole(body io.Reader) ([]byte, error) {
	return io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(body), MaxPieceBytes))
}

func feedWhole(body io.Reader, into EventReader) error {
	text, err := ReadWhole(body)
	if err != nil {
		return err
	}
	whole, err := parseEvent(text)
	if err != nil {
		return err
	}
	return into.AddWhole(whole)
}

// Events reads server-sent events. It terminates the last one itself, since some servers omit the
// final line break. An event that was really cut short then fails as invalid JSON.
func Events(body io.Reader) iter.Seq2[sse.Event, error] {
	return sse.Read(io.MultiReader(body, strings.NewReader("\n\n")), &sse.ReadConfig{MaxEventSize: MaxPieceBytes})
}

func feedStream(body io.Reader, into EventReader, api string) error {
	for sent, err := range Events(body) {
		if err != nil {
			return err
		}
		if data := strings.TrimSpace(sent.Data); data == "" || data == "[DONE]" || sent.Type == "ping" {
			continue
		}
		event, err := parseEvent([]byte(sent.Data))
		if err != nil {
			return err
		}
		kind := cmp.Or(event.Get("type").Str, sent.Type)
		if kind == "error" {
			return ErrorInReply(event)
		}
		if last, err := into.AddEvent(kind, event); last || err != nil {
			return err
		}
	}
	return EndedEarly(api)
}

// parseEvent drops white space as the journal does, so that a resumed conversation sends the same bytes.
func parseEvent(text []byte) (gjson.Result, error) {
	var compact bytes.Buffer
	if json.Compact(&compact, text) != nil {
		return gjson.Result{}, errors.New("it is not valid JSON")
	}
	event := gjson.Parse(ValidText(compact.String()))
	if event.Get("error").Type != gjson.Null {
		return event, ErrorInReply(event)
	}
	return event, nil
}

// IsWhole reports whether a reply is not a stream. It goes by the body, since local servers get the content type wrong.
func IsWhole(body *bufio.Reader) (bool, error) {
	for {
		next, _, err := body.ReadRune()
		if err != nil {
			return false, err
		}
		if !strings.ContainsRune(" \t\r\n\uFEFF", next) {
			return next == '{', body.UnreadRune()
		}
	}
}

// ValidText makes text the same in memory as when read back from the journal.
func ValidText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
