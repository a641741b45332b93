package gateway

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// fields gathers JSON fields of unknown meaning from the pieces of a stream,
// without decoding them, so that they go back to the server as they came.
type fields map[string]json.RawMessage

// add joins strings to strings and arrays to arrays. Any other value replaces the one before.
func (f *fields) add(name string, value gjson.Result) {
	if value.Type == gjson.Null {
		return
	}
	if *f == nil {
		*f = fields{}
	}
	old, piece := (*f)[name], value.Raw
	switch {
	case len(old) > 0 && old[0] == '"' && value.Type == gjson.String:
		(*f)[name] = append(old[:len(old)-1], piece[1:]...)
	case len(old) > len("[]") && old[0] == '[' && value.IsArray():
		if value.Get("0").Exists() {
			old[len(old)-1] = ','
			(*f)[name] = append(old, piece[1:]...)
		}
	case value.IsArray() && !value.Get("0").Exists():
		(*f)[name] = json.RawMessage("[]")
	default:
		(*f)[name] = json.RawMessage(piece)
	}
}

func (f fields) encode() (json.RawMessage, error) {
	if len(f) == 0 {
		return nil, nil
	}
	return encodeObject(f, nil)
}
