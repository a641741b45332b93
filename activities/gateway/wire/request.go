// Package wire reads and edits the model requests of outside agents as raw
// JSON, so that what it does not know passes through. It does no I/O.
package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Dialect is one protocol, named by the path that it is served on.
type Dialect string

// The dialects.
const (
	Chat      Dialect = "/chat/completions"
	Messages  Dialect = "/messages"
	Responses Dialect = "/responses"
)

func (d Dialect) historyField() string {
	if d == Responses {
		return "input"
	}
	return "messages"
}

// Request is what an agent asked for.
type Request struct {
	Dialect Dialect
	Header  http.Header
	Stream  bool
	Digest  uint64 // the same for a request that is sent again

	fields map[string]gjson.Result // all but the history
	items  []item
}

var seed = maphash.MakeSeed()

// Parse reads a request. Its errors are for the agent's eyes.
func Parse(dialect Dialect, header http.Header, body []byte) (*Request, error) {
	root := gjson.Parse(strings.TrimPrefix(string(body), "\uFEFF"))
	if !root.IsObject() || !json.Valid([]byte(root.Raw)) {
		return nil, errors.New("the request must be one uncompressed JSON object")
	}
	r := &Request{Dialect: dialect, Header: header, fields: root.Map()}
	history := r.fields[dialect.historyField()]
	delete(r.fields, dialect.historyField())
	if dialect == Responses && history.Type == gjson.String {
		history = gjson.Parse(`[{"role":"user","content":` + history.Raw + `}]`)
	}
	if !history.IsArray() {
		return nil, fmt.Errorf("the request needs a list in %q", dialect.historyField())
	}
	for _, value := range history.ForEach {
		r.items = append(r.items, readItem(value))
	}
	r.Stream, r.Digest = r.fields["stream"].Bool(), maphash.Bytes(seed, body)
	return r, r.checkOpen()
}

// checkOpen refuses what would keep part of the conversation from the journal and the rules.
func (r *Request) checkOpen() error {
	for _, name := range []string{"previous_response_id", "conversation", "prompt", "background"} {
		if value := r.fields[name]; value.Type != gjson.Null && value.Type != gjson.False {
			return fmt.Errorf("nightlab refuses %s, as it must see the whole conversation; send the history in each request", name)
		}
	}
	if slices.ContainsFunc(r.items, func(it item) bool { return it.kind == "item_reference" }) {
		return errors.New("nightlab refuses item_reference, as it must see the whole conversation; turn store off in the agent")
	}
	if r.fields["n"].Int() > 1 {
		return errors.New("nightlab records one reply to a request; set n to 1")
	}
	return nil
}

// Model is the model that the agent believes it has.
func (r *Request) Model() string { return r.fields["model"].Str }

// Quotes reports whether the text is in the history.
func (r *Request) Quotes(text string) bool {
	return slices.ContainsFunc(r.items, func(it item) bool { return Says(it.raw, text) })
}

// Says reports whether the text is within one string of the JSON, however that is escaped.
func Says(encoded, text string) bool {
	decoder := json.NewDecoder(strings.NewReader(encoded))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if value, ok := token.(string); ok && strings.Contains(value, strings.TrimSpace(text)) {
			return true
		}
	}
	return false
}

func quote(text string) string { return string(gjson.AppendJSONString(nil, text)) }

func list(values []string) string { return "[" + strings.Join(values, ",") + "]" }

// object is a JSON object whose values stay encoded.
type object map[string]string

func objectOf(fields map[string]gjson.Result) object {
	o := object{}
	for name, value := range fields {
		o[name] = value.Raw
	}
	return o
}

// with is the object in encoded, or an empty one, with a field set.
func with(encoded, name, value string) string {
	o := objectOf(gjson.Parse(encoded).Map())
	o[name] = value
	return o.encode()
}

func (o object) encode() string {
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(o)) {
		fields = append(fields, quote(name)+":"+o[name])
	}
	return "{" + strings.Join(fields, ",") + "}"
}
