// Package rawjson reads and builds JSON without decoding it, so that fields of
// unknown meaning go back to a server as they came.
package rawjson

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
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

// ContainsText reports whether the text is within one string of the JSON, however that is escaped.
func ContainsText(encoded, text string) bool {
	decoder := json.NewDecoder(strings.NewReader(encoded))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		if value, ok := token.(string); ok && strings.Contains(value, strings.TrimSpace(text)) {
			return true
		}
	}
	return false
}

// Object is a JSON object whose values stay encoded.
type Object map[string]json.RawMessage

// ObjectOf reads an object. Any other value gives an empty one.
func ObjectOf(encoded string) Object {
	o := Object{}
	if parsed := gjson.Parse(encoded); parsed.IsObject() {
		for name, value := range parsed.ForEach {
			o.Set(name.Str, value.Raw)
		}
	}
	return o
}

// Get reads a field, which need not exist.
func (o Object) Get(name string) gjson.Result { return gjson.ParseBytes(o[name]) }

// Set gives a field an encoded value.
func (o Object) Set(name, encoded string) { o[name] = json.RawMessage(encoded) }

// Remove takes fields out.
func (o Object) Remove(names ...string) {
	for _, name := range names {
		delete(o, name)
	}
}

// Join adds a piece of a stream: it joins strings to strings and arrays to arrays.
// Any other value but null replaces the one before.
func (o *Object) Join(name string, value gjson.Result) {
	if value.Type == gjson.Null {
		return
	}
	if *o == nil {
		*o = Object{}
	}
	old, piece := (*o)[name], value.Raw
	switch {
	case len(old) > 0 && old[0] == '"' && value.Type == gjson.String:
		(*o)[name] = append(old[:len(old)-1], piece[1:]...)
	case len(old) > len("[]") && old[0] == '[' && value.IsArray():
		if value.Get("0").Exists() {
			old[len(old)-1] = ','
			(*o)[name] = append(old, piece[1:]...)
		}
	case value.IsArray() && !value.Get("0").Exists():
		o.Set(name, "[]")
	default:
		o.Set(name, piece)
	}
}

// Merge takes in another object: objects are merged in turn, null removes a field, and any other value replaces it.
func (o Object) Merge(encoded string) {
	for name, value := range gjson.Parse(encoded).ForEach {
		switch old := o.Get(name.Str); {
		case value.Type == gjson.Null:
			delete(o, name.Str)
		case value.IsObject() && old.IsObject():
			merged := ObjectOf(old.Raw)
			merged.Merge(value.Raw)
			o.Set(name.Str, merged.String())
		default:
			o.Set(name.Str, value.Raw)
		}
	}
}

// String encodes the object, with its fields in order of name.
func (o Object) String() string {
	var text strings.Builder
	text.WriteByte('{')
	for i, name := range slices.Sorted(maps.Keys(o)) {
		if i > 0 {
			text.WriteByte(',')
		}
		text.Write(gjson.AppendJSONString(nil, name))
		text.WriteByte(':')
		text.Write(o[name])
	}
	text.WriteByte('}')
	return text.String()
}

// Compact encodes the object with no white space, as the journal stores it. An empty one gives nil.
func (o Object) Compact() json.RawMessage {
	if len(o) == 0 {
		return nil
	}
	return json.RawMessage(gjson.Get(o.String(), "@ugly").Raw)
}

// With is an encoded object, or an empty one, with a field set.
func With(encoded, name, value string) string {
	o := ObjectOf(encoded)
	o.Set(name, value)
	return o.String()
}

// Without is an encoded object with some fields removed.
func Without(encoded string, names ...string) string {
	o := ObjectOf(encoded)
	o.Remove(names...)
	return o.String()
}
