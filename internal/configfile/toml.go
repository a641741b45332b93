package configfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// The TOML decoder takes time quadratic in these, so they are checked before it runs.
const (
	maxTOMLValues   = 20_000
	maxTOMLKeyBytes = 1000 // with the names of the tables around the key
)

// ReadTOML parses the TOML file at path. Every error is an *Error.
func ReadTOML(path string) (Value, error) {
	text, err := ReadText(path)
	if err != nil {
		return Value{}, err
	}
	keys := &tomlKeys{file: path, text: []byte(text), at: fileStart, positions: map[keyPath]Position{}, tables: map[keyPath]int{}}
	if keys.scan(); keys.err != nil {
		return Value{}, keys.err
	}
	var decoded map[string]any
	if err := toml.Unmarshal(keys.text, &decoded); err != nil {
		return Value{}, tomlSyntaxError(path, text, err)
	}
	return keys.value(decoded, "", fileStart), nil
}

func tomlSyntaxError(path, text string, err error) error {
	var at Position
	problem := strings.TrimPrefix(err.Error(), "toml: ")
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		at.Line, at.Column = located.Position()
		if strings.Contains(strings.Split(text, "\n")[at.Line-1], "\u00a0") {
			problem += "; the line has a non-breaking space, as in text copied from a web page"
		}
	}
	return newError(path, at, "this is not valid TOML: %s", problem)
}

// keyPath is a Path that can key a map: each step is followed by a zero byte.
type keyPath string

func (p keyPath) key(name string) keyPath { return p + keyPath(name) + "\x00" }
func (p keyPath) item(i int) keyPath      { return p.key(strconv.Itoa(i)) }

// tomlKeys finds where each key first appears, which the decoder does not report.
type tomlKeys struct {
	file      string
	text      []byte
	positions map[keyPath]Position
	tables    map[keyPath]int // how many tables each [[list]] has so far
	count     int             // keys and items so far
	offset    int             // of the latest key
	at        Position        // of the latest key
	err       error
}

// value converts what the decoder gave for path. The value is at its key, or else at its parent.
func (k *tomlKeys) value(decoded any, path keyPath, parent Position) Value {
	v := Value{file: k.file, at: cmp.Or(k.positions[path], parent), toml: true}
	switch decoded := decoded.(type) {
	case map[string]any:
		v.kind, v.fields = Mapping, map[string]Value{}
		for key, field := range decoded {
			v.fields[key] = k.value(field, path.key(key), v.at)
		}
	case []any:
		v.kind = List
		for i, item := range decoded {
			v.items = append(v.items, k.value(item, path.item(i), v.at))
		}
	default:
		v.kind, v.text = Scalar, fmt.Sprint(decoded)
		_, v.quoted = decoded.(string)
	}
	return v
}

// scan stops at bad syntax, and leaves that for the decoder to report.
func (k *tomlKeys) scan() {
	var parser unstable.Parser
	var table keyPath
	for parser.Reset(k.text); k.err == nil && parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			k.scanValue(k.scanKey(table, node), node.Value())
		} else {
			table = k.scanKey("", node)
		}
	}
}

// scanKey records each part of a dotted key or a table's header, and returns its full path.
func (k *tomlKeys) scanKey(path keyPath, node *unstable.Node) keyPath {
	for parts := node.Key(); k.err == nil && parts.Next(); {
		k.advance(int(parts.Node().Raw.Offset))
		path = path.key(string(parts.Node().Data))
		k.record(path)
		if node.Kind == unstable.ArrayTable && parts.IsLast() {
			k.tables[path]++
		}
		if count := k.tables[path]; count > 0 {
			path = path.item(count - 1)
			k.record(path)
		}
	}
	return path
}

func (k *tomlKeys) scanValue(path keyPath, node *unstable.Node) {
	for i, children := 0, node.Children(); k.err == nil && children.Next(); i++ {
		if child := children.Node(); child.Kind == unstable.KeyValue {
			k.scanValue(k.scanKey(path, child), child.Value())
		} else {
			k.checkLimits(path)
			k.scanValue(path.item(i), child)
		}
	}
}

// advance moves the position forward to offset, so that the text is counted only once.
func (k *tomlKeys) advance(offset int) {
	passed := k.text[k.offset:offset]
	if last := bytes.LastIndexByte(passed, '\n'); last >= 0 {
		k.at, passed = Position{k.at.Line + bytes.Count(passed, []byte("\n")), 1}, passed[last+1:]
	}
	k.offset = offset
	k.at.Column += utf8.RuneCount(passed)
}

func (k *tomlKeys) record(path keyPath) {
	if _, seen := k.positions[path]; !seen {
		k.positions[path] = k.at
		k.checkLimits(path)
	}
}

func (k *tomlKeys) checkLimits(path keyPath) {
	k.count++
	switch {
	case k.count > maxTOMLValues:
		k.err = newError(k.file, k.at, "the file has over %d keys and items; make it smaller", maxTOMLValues)
	case len(path) > maxTOMLKeyBytes:
		k.err = newError(k.file, k.at, "this key, with the tables and lists around it, is over %d bytes long; shorten it, or nest it less", maxTOMLKeyBytes)
	}
}
