// Package configfile reads the YAML and TOML files that users write, and reports
// each mistake with its file, line and fix.
//
// Both parsers build a tree of [Value], which a [Reader] checks and converts. Other
// tools' formats, whose rules are irregular, use those two directly. nightlab's own
// files are decoded into structs by [Read] and [Decode], as their tags describe:
//
//	yaml:"key"           the field's key; fields with no tag are left alone
//	yaml:"key,required"  the key must be present
//	yaml:",inline"       the keys of this struct belong to the outer mapping
//	yaml:",short"        takes the value when a scalar stands in place of the mapping
//	oneof:"a b"          the allowed values of a string, or of a list's strings
//	min:"0" max:"1"      inclusive bounds of a number
//	above:"0"            an exclusive bound of a number or a duration
//	doc:"..."            the key's description in the JSON Schema
//
// A field whose key is absent keeps its value, so defaults can be set first. A
// pointer tells an absent key from a zero. A json.RawMessage takes any value.
package configfile

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Doc is a decoded YAML file, kept so that later errors can point to its lines.
type Doc struct {
	name  string
	dir   string // absolute; known only to Read
	lines []string
	root  Value
}

// Read decodes the file at path into a struct. Every error is an *Error.
func Read[T any](path string, into *T) (*Doc, error) {
	text, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, &Error{File: path, Message: err.Error(), cause: err}
	}
	doc, err := parseYAML(path, text)
	if err != nil {
		return nil, err
	}
	doc.dir = dir
	return doc.decode(reflect.ValueOf(into))
}

// Decode decodes text into a struct; name is the file that errors point to.
// Every error is an *Error.
func Decode[T any](name string, text []byte, into *T) (*Doc, error) {
	doc, err := parseBytes(name, text)
	if err != nil {
		return nil, err
	}
	return doc.decode(reflect.ValueOf(into))
}

func (d *Doc) decode(pointer reflect.Value) (*Doc, error) {
	var r Reader
	if r.decode(d.root, pointer.Elem(), target{label: "the file"}); r.err != nil {
		return nil, r.err
	}
	return d, nil
}

// Blank is a Doc with no values, whose errors name the file but no line.
func Blank(name string) *Doc { return &Doc{name: name, root: Value{kind: Mapping}} }

// Path leads from the top of a file to a value. The nil Path is the top.
type Path []string

// At is the path through the given keys.
func At(keys ...string) Path { return keys }

// Key is the path further on through the given keys.
func (p Path) Key(keys ...string) Path { return slices.Concat(p, keys) }

// Index is the path to an item of the list at p, counting from 0.
func (p Path) Index(i int) Path { return p.Key(strconv.Itoa(i)) }

// Resolve turns a path written in the file into one that can be opened: it is
// relative to the file's folder, or to the user's home after "~/".
func (d *Doc) Resolve(path string) string { return resolve(filepath.Dir(d.name), path) }

// Absolute is like Resolve, but gives an absolute path. The Doc must come from Read.
func (d *Doc) Absolute(path string) string { return resolve(d.dir, path) }

func resolve(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Has reports whether the file gives a value at path.
func (d *Doc) Has(path Path) bool { return d.root.Get(path...).kind != Absent }

// Keys lists the keys of the mapping at path, in the file's order.
func (d *Doc) Keys(path Path) []string { return slices.Clone(d.root.Get(path...).order) }

// Position is where the value at path is written, or else the nearest value around it.
func (d *Doc) Position(path Path) Position { return d.root.Get(path...).at }

// PositionIn finds a character of the text at path, given its offset in characters.
// If escapes or folded lines make that impossible, it returns the value's position.
func (d *Doc) PositionIn(path Path, offset int) Position {
	v := d.root.Get(path...)
	text := []rune(v.text)
	before := string(text[:max(0, min(offset, len(text)))])
	row := strings.Count(before, "\n")
	line, skip := v.at.Line+row, v.at.Column-1
	if v.block {
		line, skip = line+1, 0
	}
	if line > len(d.lines) {
		return v.at
	}
	source := []rune(d.lines[line-1])
	skip = min(skip, len(source))
	lead, _, found := strings.Cut(string(source[skip:]), strings.Split(v.text, "\n")[row])
	if !found {
		return v.at
	}
	within := before[strings.LastIndex(before, "\n")+1:]
	return Position{Line: line, Column: skip + len([]rune(lead+within)) + 1}
}

// Errorf makes an *Error at the value at path. It understands %w.
func (d *Doc) Errorf(path Path, format string, args ...any) error {
	return d.ErrorAt(d.Position(path), format, args...)
}

// ErrorAt makes an *Error at a position. It understands %w.
func (d *Doc) ErrorAt(at Position, format string, args ...any) error {
	return newError(d.name, at, format, args...)
}
