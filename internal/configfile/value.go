package configfile

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
)

// Kind is the shape of a Value.
type Kind int

// The kinds. A TOML table is a Mapping.
const (
	Absent Kind = iota // the file does not have the key
	Null               // the key is there, with no value
	Scalar
	List
	Mapping
)

// String names the kind in a message.
func (k Kind) String() string {
	return [...]string{"absent", "empty", "a single value", "a list", "a mapping"}[k]
}

// Position is a place in a file. Both parts count from 1.
type Position struct {
	Line   int
	Column int
}

var fileStart = Position{1, 1}

// Value is a node of a parsed YAML or TOML file. It is immutable, and knows its
// own file and position, so values of several files can be merged into one tree.
type Value struct {
	kind   Kind
	text   string // a scalar without its quotes
	items  []Value
	fields map[string]Value
	order  []string // YAML only: the keys of fields, in the file's order

	file  string
	name  string   // set on access, since YAML aliases share one node between several paths
	at    Position // where errors point: a YAML scalar itself, and otherwise the value's key
	keyAt Position

	toml   bool
	quoted bool // a string in quotes or in a block, so never a number or a boolean
	block  bool // the text starts on the line after a "|" or ">"
}

// Empty is the Value of a file that has no settings. Its errors name the file, but no line.
func Empty(file string) Value { return Value{file: file} }

// Kind is the value's shape.
func (v Value) Kind() Kind { return v.kind }

// IsSet reports whether the value is neither absent nor null.
func (v Value) IsSet() bool { return v.kind > Null }

// IsQuoted reports whether the value is written as a string, and not as a bare word or number.
func (v Value) IsQuoted() bool { return v.quoted }

// File is the file that the value was written in.
func (v Value) File() string { return v.file }

// Name is the value's dotted path, such as "agent.timeout", for messages.
func (v Value) Name() string { return v.name }

// Text is a scalar's text, and empty for any other kind.
func (v Value) Text() string {
	if v.kind != Scalar {
		return ""
	}
	return v.text
}

// Keys lists a mapping's keys, sorted.
func (v Value) Keys() []string { return slices.Sorted(maps.Keys(v.fields)) }

// Items lists a list's items.
func (v Value) Items() []Value {
	var items []Value
	for i := range v.items {
		items = append(items, v.Get(strconv.Itoa(i)))
	}
	return items
}

// Get follows keys and list indexes. An absent value has the position of the nearest value around it.
func (v Value) Get(path ...string) Value {
	for _, step := range path {
		child, found := v.child(step)
		if !found {
			child = Value{file: v.file, at: v.at, toml: v.toml}
		}
		child.name = cmp.Or(child.name, v.childName(step))
		v = child
	}
	return v
}

func (v Value) child(step string) (Value, bool) {
	if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(v.items) {
		return v.items[i], true
	}
	child, found := v.fields[step]
	return child, found
}

func (v Value) childName(step string) string {
	switch {
	case v.name == "":
		return step
	case v.toml && v.kind == List: // TOML writes [steps.agent], with no index
		return v.name
	}
	return v.name + "." + step
}

// With returns a copy of v that has field at the given keys.
func (v Value) With(field Value, keys ...string) Value {
	if len(keys) == 0 {
		return field
	}
	fields := map[string]Value{}
	maps.Copy(fields, v.fields)
	fields[keys[0]] = v.Get(keys[0]).With(field, keys[1:]...)
	v.kind, v.fields, v.items = Mapping, fields, nil
	return v
}

// WithText returns a copy of v that has text at the given keys, as if its file said so.
func (v Value) WithText(text string, keys ...string) Value {
	old := v.Get(keys...)
	return v.With(Value{kind: Scalar, text: text, file: v.file, name: old.name, at: old.at}, keys...)
}

// Over merges v into parent. Mappings merge key by key; any other value, even null, replaces the parent's.
func (v Value) Over(parent Value) Value {
	if v.kind == Absent {
		return parent
	}
	if v.kind != Mapping || parent.kind != Mapping {
		return v
	}
	fields := maps.Clone(parent.fields)
	for key, field := range v.fields {
		fields[key] = field.Over(parent.Get(key))
	}
	v.fields = fields
	return v
}

// Errorf makes an *Error at the value. It understands %w.
func (v Value) Errorf(format string, args ...any) error {
	return newError(v.file, v.at, format, args...)
}
