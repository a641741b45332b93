package gateway

import (
	"bytes"
	"encoding/json"

	"github.com/tidwall/gjson"
)

// overlay merges the object extra into the object settings: objects are joined,
// null removes a field, and any other value replaces it.
func overlay(settings, extra json.RawMessage) (json.RawMessage, error) {
	if len(extra) == 0 {
		return settings, nil
	}
	merged := fields{}
	for key, value := range gjson.ParseBytes(settings).ForEach {
		merged[key.Str] = json.RawMessage(value.Raw)
	}
	for key, value := range gjson.ParseBytes(extra).ForEach {
		switch old := merged[key.Str]; {
		case value.Type == gjson.Null:
			delete(merged, key.Str)
		case value.IsObject() && gjson.ParseBytes(old).IsObject():
			joined, err := overlay(old, json.RawMessage(value.Raw))
			if err != nil {
				return nil, err
			}
			merged[key.Str] = joined
		default:
			merged[key.Str] = json.RawMessage(value.Raw)
		}
	}
	return encodeObject(merged, nil)
}

// openRequest encodes a request's settings with the user's extra, and leaves the object open for the history.
func openRequest[T any](settings T, extra json.RawMessage) ([]byte, error) {
	object, err := encodeObject(settings, nil)
	if err == nil {
		object, err = overlay(object, extra)
	}
	if err != nil {
		return nil, err
	}
	return object[:len(object)-1], nil
}

// encodeObject encodes a struct, followed by the fields of the object extra.
func encodeObject[T any](value T, extra json.RawMessage) ([]byte, error) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	object := bytes.TrimSpace(buffer.Bytes())
	if len(extra) <= len("{}") {
		return object, nil
	}
	object[len(object)-1] = ','
	return append(object, extra[1:]...), nil
}
