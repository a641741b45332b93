package protocol

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// Role says what an item of a history is.
type Role int

// The roles.
const (
	Other    Role = iota // a tool's result, or anything unknown
	System               // instructions
	User                 // its content may also hold results
	Model                // all or part of a reply
	ToolList             // its field "tools" offers more tools
)

// RoleNamed reads the role of a message, which all the protocols name alike.
func RoleNamed(name string) Role {
	switch name {
	case "system", "developer":
		return System
	case "user":
		return User
	case "assistant":
		return Model
	}
	return Other
}

// Item is one encoded entry of a history.
type Item struct {
	Raw  string
	Role Role
}

// Text is what a message says, without the results in it.
func (it Item) Text() string { return TextOf(gjson.Get(it.Raw, "content")) }

// TextOf is a string, or the text parts of a list.
func TextOf(content gjson.Result) string {
	if !content.IsArray() {
		return content.String()
	}
	var parts []string
	for _, part := range content.ForEach {
		if text := part.Get("text"); text.Exists() {
			parts = append(parts, text.Str)
		}
	}
	return strings.Join(parts, "\n")
}

// Result is what an agent says came of a call.
type Result struct {
	ID     string
	Output gjson.Result
	Failed bool
}

// OfferedTool is an entry of a request's list of tools.
type OfferedTool struct {
	Name       string       // "" for one that has only a type
	AtProvider bool         // the provider runs it, not the agent
	Freeform   bool         // its arguments are plain text
	Members    gjson.Result // a list, if it is a group of tools
}

// Outgoing is a request that is being edited.
type Outgoing struct {
	Settings rawjson.Object // every field but the history
	History  []string
	Header   http.Header
}

// Body encodes the request.
func (o *Outgoing) Body(p Protocol) [][]byte {
	settings := o.Settings.String()
	return [][]byte{openRequest([]byte(settings), p.HistoryField()), []byte(strings.Join(o.History, ",")), []byte(CloseRequest)}
}

// CloseRequest follows the items of the history.
const CloseRequest = "]}"

// OpenRequest encodes a request up to the items of its history. The user's extra is merged into the settings.
func OpenRequest[T any](settings T, extra json.RawMessage, historyField string) ([]byte, error) {
	object, err := rawjson.Marshal(settings, nil)
	if err != nil {
		return nil, err
	}
	if len(extra) > 0 {
		merged := rawjson.ObjectOf(string(object))
		merged.Merge(string(extra))
		object = []byte(merged.String())
	}
	return openRequest(object, historyField), nil
}

// openRequest needs settings with at least one field; they always name the model.
func openRequest(settings []byte, historyField string) []byte {
	return append(settings[:len(settings)-1], `,"`+historyField+`":[`...)
}

// Effort is the JSON object in which several protocols send the reasoning effort.
type Effort struct {
	Effort string `json:"effort"`
}

// SetBearer sends a key as OpenAI's protocols do.
func SetBearer(header http.Header, key string) {
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
}

// Ephemeral is the value of cache_control that asks Anthropic to cache a prompt.
const Ephemeral = `{"type":"ephemeral"}`

// CacheControl returns the setting that makes OpenRouter cache prompts for Anthropic's models, or nil for other models.
func CacheControl(model experiments.Model) json.RawMessage {
	if model.Provider == experiments.OpenRouter && strings.HasPrefix(strings.TrimPrefix(model.ID, "~"), "anthropic/") {
		return json.RawMessage(Ephemeral)
	}
	return nil
}

// AsksForCaching reports whether the agent marks what to cache itself. Anthropic allows four marks, and it may have used them all.
func (o *Outgoing) AsksForCaching() bool {
	marked := func(encoded string) bool { return strings.Contains(encoded, `"cache_control"`) }
	return slices.ContainsFunc(o.History, marked) || marked(o.Settings.String())
}

// AskOpenRouterToCache adds CacheControl, unless the agent asks for caching itself.
func (o *Outgoing) AskOpenRouterToCache(model experiments.Model) {
	if control := CacheControl(model); control != nil && !o.AsksForCaching() {
		o.Settings["cache_control"] = control
	}
}
