// Package wire reads and edits a model request of any protocol as raw JSON, so
// that what it does not know passes through. It does no I/O.
package wire

import (
	"errors"
	"fmt"
	"hash/maphash"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// Request is what an agent asked for.
type Request struct {
	Protocol protocol.Protocol
	Header   http.Header
	Stream   bool
	Settings rawjson.Object // every field but the history
	Items    []protocol.Item
	Digest   uint64 // the same for a request that is sent again; set by Parse
}

var seed = maphash.MakeSeed()

// Parse reads and checks an outside agent's request. Its errors are for the agent.
func Parse(p protocol.Protocol, header http.Header, body []byte) (*Request, error) {
	text := strings.TrimPrefix(string(body), "\uFEFF")
	if !rawjson.IsObject(text) {
		return nil, errors.New("the request must be one uncompressed JSON object")
	}
	r, err := Read(p, text)
	if err != nil {
		return nil, err
	}
	r.Header, r.Digest = header, maphash.Bytes(seed, body)
	return r, p.CheckRecordable(r.Settings, r.Items)
}

// Read takes apart a request that is trusted to be valid JSON.
func Read(p protocol.Protocol, body string) (*Request, error) {
	r := &Request{Protocol: p, Settings: rawjson.Object{}}
	var history gjson.Result
	for name, value := range gjson.Parse(body).ForEach {
		if name.Str == p.HistoryField() {
			history = value
		} else {
			r.Settings.Set(name.Str, value.Raw)
		}
	}
	if history.Type == gjson.String { // Responses' short form of one message
		history = gjson.Parse("[" + p.UserMessage(history.Str) + "]")
	}
	if !history.IsArray() {
		return nil, fmt.Errorf("the request needs a list in %q", p.HistoryField())
	}
	for _, item := range history.ForEach {
		r.Items = append(r.Items, protocol.Item{Raw: item.Raw, Role: p.Role(item)})
	}
	r.Stream = r.Settings.Get("stream").Bool()
	return r, nil
}

// Next takes apart the request that a source would send next.
func Next(p protocol.Protocol, source protocol.Source) (*Request, error) {
	pieces, err := source.Body()
	if err != nil {
		return nil, err
	}
	return Read(p, string(slices.Concat(pieces...)))
}

// Model is the model that the agent believes it has.
func (r *Request) Model() string { return r.Settings.Get("model").Str }

// Quotes reports whether the text is in the history.
func (r *Request) Quotes(text string) bool {
	return slices.ContainsFunc(r.Items, func(it protocol.Item) bool { return rawjson.ContainsText(it.Raw, text) })
}

// BeginsTurn reports whether an item is the first of one of the model's replies.
func (r *Request) BeginsTurn(i int) bool {
	return byModel(r.Items[i]) && (i == 0 || !byModel(r.Items[i-1]))
}

func byModel(it protocol.Item) bool { return it.Role == protocol.Model }

// maxBlockDepth is twice the depth of a picture in a document in a tool's result.
const maxBlockDepth = 16

var scheme = regexp.MustCompile(`^\s*[A-Za-z][\w+.-]{0,30}:`)

// CheckLinks refuses a picture or file that the provider would have to fetch. Its error is for the agent.
func (r *Request) CheckLinks() error {
	for _, it := range r.Items {
		if link := linkIn(gjson.Parse(it.Raw), 0); link != "" {
			return fmt.Errorf("nightlab refuses the URL %.100q, which the provider would fetch; send the content itself, or set web_tools on the agent", link)
		}
	}
	return nil
}

// linkIn follows only the fields that hold blocks, so it ignores a URL in text or in a call's arguments.
func linkIn(block gjson.Result, depth int) (link string) {
	if depth > maxBlockDepth || block.Type != gjson.JSON {
		return ""
	}
	for key, value := range block.ForEach {
		switch name := key.Str; {
		case name == "url" || name == "file_data" || strings.HasSuffix(name, "_url"):
			if found := scheme.FindString(value.Str); found != "" && !strings.EqualFold(strings.TrimSpace(found), "data:") {
				return value.Str
			}
			link = linkIn(value, depth+1)
		case block.IsArray() || name == "content" || name == "output" || name == "source" || name == "file":
			link = linkIn(value, depth+1)
		}
		if link != "" {
			break
		}
	}
	return link
}
