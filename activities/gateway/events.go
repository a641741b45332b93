package gateway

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

// eventReader gathers a reply of a protocol whose stream is typed events.
type eventReader interface {
	// addWhole takes a reply that was not streamed.
	addWhole(body gjson.Result) error
	// addEvent reports whether the event was the last.
	addEvent(kind string, event gjson.Result) (last bool, err error)
	reply() (reply, error)
}

// readEvents goes by the body, not its content type. api names the protocol in errors.
func readEvents(body *bufio.Reader, into eventReader, api string) (reply, error) {
	first, err := skipSpace(body)
	if err != nil {
		return reply{}, err
	}
	if first == '{' {
		err = feedWhole(body, into)
	} else {
		err = feedStream(body, into, api)
	}
	if err != nil {
		return reply{}, err
	}
	return into.reply()
}

func readWholeBody(body io.Reader) ([]byte, error) {
	return io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(body), maxPieceBytes))
}

func feedWhole(body io.Reader, into eventReader) error {
	text, err := readWholeBody(body)
	if err != nil {
		return err
	}
	whole, err := parseEvent(text)
	if err != nil {
		return err
	}
	return into.addWhole(whole)
}

// serverEvents closes the last event itself, since some servers end a whole stream with no line break.
// An event that was cut short is not valid JSON, and fails as that.
func serverEvents(body io.Reader) iter.Seq2[sse.Event, error] {
	return sse.Read(io.MultiReader(body, strings.NewReader("\n\n")), &sse.ReadConfig{MaxEventSize: maxPieceBytes})
}

func feedStream(body io.Reader, into eventReader, api string) error {
	for sent, err := range serverEvents(body) {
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
			return errorInReply(event)
		}
		if last, err := into.addEvent(kind, event); last || err != nil {
			return err
		}
	}
	return fmt.Errorf("the stream ended early, or the url is not a %s server", api)
}

// parseEvent drops white space as the journal does, so that a resumed conversation sends the same bytes.
func parseEvent(text []byte) (gjson.Result, error) {
	var compact bytes.Buffer
	if json.Compact(&compact, text) != nil {
		return gjson.Result{}, errors.New("it is not valid JSON")
	}
	event := gjson.Parse(validText(compact.String()))
	if event.Get("error").Type != gjson.Null {
		return event, errorInReply(event)
	}
	return event, nil
}

// skipSpace returns the next byte that matters, leaving it unread.
func skipSpace(body *bufio.Reader) (rune, error) {
	for {
		next, _, err := body.ReadRune()
		if err != nil {
			return 0, err
		}
		if !strings.ContainsRune(" \t\r\n\uFEFF", next) {
			return next, body.UnreadRune()
		}
	}
}
