// Package yamlfile reads the YAML files that users write, strictly, and reports
// each mistake with its line and a fix.
//
// Struct tags describe a file:
//
//	yaml:"key"           the field's key; fields with no tag are left alone
//	yaml:"key,required"  the key must be present
//	yaml:",inline"       the keys of this struct belong to the outer mapping
//	yaml:",short"        takes the value when a scalar stands in place of the mapping
//	oneof:"a b"          the allowed values of a string, or of a list's strings
//	min:"0" max:"1"      inclusive bounds of a number
//	above:"0"            an exclusive bound of a number or a duration
//	doc:"..."            what editors say of the key, through SchemaOf
//
// A field whose key is absent keeps its value, so defaults can be set first. A
// pointer tells an absent key from a zero. A json.RawMessage takes any value.
package yamlfile

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
)

// Doc is a decoded file. It remembers where each value stood.
type Doc struct {
	name  string
	dir   string // absolute; known only to Read
	lines []string
	root  *node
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
	return decodeText(&Doc{name: path, dir: dir}, text, into)
}

// Decode decodes text into a struct; name is the file that errors blame.
// Every error is an *Error.
func Decode[T any](name string, text []byte, into *T) (*Doc, error) {
	clean, err := cleanText(name, text)
	if err != nil {
		return nil, err
	}
	return decodeText(&Doc{name: name}, clean, into)
}

// Blank is a Doc with no values, whose errors blame the whole of the named file.
func Blank(name string) *Doc { return &Doc{name: name, root: &node{kind: mapping}} }

func decodeText[T any](doc *Doc, text string, into *T) (*Doc, error) {
	doc.lines = strings.Split(text, "\n")
	var err error
	if doc.root, err = doc.parse(text); err != nil {
		return nil, err
	}
	if err := doc.decode(doc.root, reflect.ValueOf(into).Elem(), target{label: "the file"}); err != nil {
		return nil, err
	}
	return doc, nil
}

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
func (d *Doc) Has(path Path) bool {
	_, found := d.find(path)
	return found
}

// Keys lists the keys of the mapping at path, in the file's order.
func (d *Doc) Keys(path Path) []string {
	n, found := d.find(path)
	if !found || n.kind != mapping {
		return nil
	}
	keys := make([]string, len(n.children))
	for i, child := range n.children {
		keys[i] = child.key
	}
	return keys
}

// Position says where the value at path stands. For a value that is absent it
// gives the place of the nearest one around it.
func (d *Doc) Position(path Path) Position {
	n, _ := d.find(path)
	return n.at
}

// PositionIn says where a character of the text at path stands, given its
// offset in characters. Where escapes or folded lines hide that, it gives the
// place of the whole value.
func (d *Doc) PositionIn(path Path, offset int) Position {
	n, _ := d.find(path)
	text := []rune(n.text)
	before := string(text[:max(0, min(offset, len(text)))])
	row := strings.Count(before, "\n")
	line, skip := n.at.Line+row, n.at.Column-1
	if n.block {
		line, skip = line+1, 0
	}
	if line > len(d.lines) {
		return n.at
	}
	source := []rune(d.lines[line-1])
	skip = min(skip, len(source))
	lead, _, found := strings.Cut(string(source[skip:]), strings.Split(n.text, "\n")[row])
	if !found {
		return n.at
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
	cause := fmt.Errorf(format, args...)
	return &Error{File: d.name, Line: at.Line, Column: at.Column, Message: cause.Error(), cause: cause}
}

func (d *Doc) find(path Path) (*node, bool) {
	n := d.root
	for _, step := range path {
		next := n.child(step)
		if next == nil {
			return n, false
		}
		n = next
	}
	return n, true
}
