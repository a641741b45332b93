// Package rawjson reads and builds JSON without decoding it, so that fields of
// unknown meaning go back to a server as they came.
package rawjson

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// Marshal encodes a value. If that is a struct, the fields of the object extra follow its own.
func Marshal[T any](value T, extra json.RawMessage) ([]byte, error) {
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

// Encode is for values made of strings, booleans and finite numbers, which always encode.
func Encode[T any](value T) string {
	encoded, err := Marshal(value, nil)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// List joins encoded values into an array.
func List(values []string) string { return "[" + strings.Join(values, ",") + "]" }

// IsObject reports whether the text is one valid JSON object.
func IsObject(text string) bool { return json.Valid([]byte(text)) && gjson.Parse(text).IsObject() }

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
