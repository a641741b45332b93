package lemans

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

type kind int

const (
	absent kind = iota
	null
	scalar
	list
	mapping
)

// value is a piece of YAML that remembers its file through inheritance, so that
// paths resolve from there and errors point there.
type value struct {
	kind   kind
	text   string
	items  []value
	fields map[string]value

	file string
	doc  *yamlfile.Doc // nil when the file says nothing
	at   yamlfile.Path
}

var saysNothing = regexp.MustCompile(`\A(?:[ \t]*(?:#.*|---|\.\.\.)?[ \t]*(?:\n|\z))*\z`)

// parse reads YAML whose top is a mapping, or nothing at all.
func parse(file, text string) (value, error) {
	top := value{file: file}
	if saysNothing.MatchString(text) {
		return top, nil
	}
	var raw json.RawMessage
	var err error
	if top.doc, err = yamlfile.Decode(file, []byte(text), &raw); err != nil {
		return top, err
	}
	if top, err = top.filled(raw); err == nil && top.given() && top.kind != mapping {
		err = top.errorf(`the settings must be a mapping; write "key: value" lines`)
	}
	return top, err
}

func (v value) filled(raw json.RawMessage) (value, error) {
	var items []json.RawMessage
	var fields map[string]json.RawMessage
	var err error
	switch raw[0] {
	case 'n':
		v.kind = null
	case '[':
		v.kind, err = list, json.Unmarshal(raw, &items)
	case '{':
		v.kind, v.fields, err = mapping, map[string]value{}, json.Unmarshal(raw, &fields)
	case '"':
		v.kind, err = scalar, json.Unmarshal(raw, &v.text)
	default:
		v.kind, v.text = scalar, string(raw)
	}
	for i, raw := range items {
		item, failed := v.below(v.at.Index(i)).filled(raw)
		v.items, err = append(v.items, item), cmp.Or(err, failed)
	}
	for key, raw := range fields {
		field, failed := v.below(v.at.Key(key)).filled(raw)
		v.fields[key], err = field, cmp.Or(err, failed)
	}
	return v, err
}

func (v value) below(at yamlfile.Path) value { return value{file: v.file, doc: v.doc, at: at} }

func (v value) given() bool { return v.kind > null }

// get follows keys. What is absent is placed at the nearest value around it.
func (v value) get(keys ...string) value {
	for _, key := range keys {
		next, found := v.fields[key]
		if !found {
			next = v.below(v.at.Key(key))
		}
		v = next
	}
	return v
}

func (v value) keys() []string { return slices.Sorted(maps.Keys(v.fields)) }

// with gives a copy of v that has field at keys.
func (v value) with(field value, keys ...string) value {
	if len(keys) == 0 {
		return field
	}
	fields := map[string]value{}
	maps.Copy(fields, v.fields)
	fields[keys[0]] = v.get(keys[0]).with(field, keys[1:]...)
	v.kind, v.fields, v.items = mapping, fields, nil
	return v
}

// withText acts as if v's own file had text at keys.
func (v value) withText(text string, keys ...string) value {
	field := v.below(v.at.Key(keys...))
	field.kind, field.text = scalar, text
	return v.with(field, keys...)
}

// over merges two mappings key by key. Anything else replaces, null too.
func (v value) over(parent value) value {
	if v.kind == absent {
		return parent
	}
	if v.kind != mapping || parent.kind != mapping {
		return v
	}
	fields := maps.Clone(parent.fields)
	for key, field := range v.fields {
		fields[key] = field.over(parent.get(key))
	}
	v.fields = fields
	return v
}

// resolve takes a path from the folder of the file that v stands in.
func (v value) resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(v.file), path)
}

func (v value) label() string { return strings.Join(v.at, ".") }

func (v value) errorf(format string, args ...any) error {
	if v.doc == nil {
		return fileErrorf(v.file, 0, format, args...)
	}
	return v.doc.Errorf(v.at, format, args...)
}
