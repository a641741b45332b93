package harbor

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

const maxSeconds = 365 * 24 * 60 * 60

// document is a task.toml being read. It keeps the first mistake, so that
// reading needs one check at its end.
type document struct {
	path    string
	text    []byte
	offsets map[place]int
	tables  []*table
	notes   []note
	err     error
}

// note is a warning about the key at an offset.
type note struct {
	offset int
	text   string
}

// table is one table of a document, which may be absent. It remembers which
// keys were asked for; the others are unknown.
type table struct {
	doc    *document
	at     place
	prefix string // such as "steps.agent."
	values map[string]any
	asked  map[string]bool
}

func readDocument(path string) (*table, error) {
	text, err := yamlfile.ReadText(path)
	if err != nil {
		return nil, err
	}
	doc := &document{path: path, text: []byte(text)}
	if doc.findKeys(); doc.err != nil {
		return nil, doc.err
	}
	var values map[string]any
	if err := toml.Unmarshal(doc.text, &values); err != nil {
		mistake := &yamlfile.Error{File: path, Message: "this is not valid TOML: " + strings.TrimPrefix(err.Error(), "toml: ")}
		if placed, ok := errors.AsType[*toml.DecodeError](err); ok {
			mistake.Line, mistake.Column = placed.Position()
			if strings.Contains(strings.Split(text, "\n")[mistake.Line-1], "\u00a0") {
				mistake.Message += "; the line has a non-breaking space, as in text copied from a web page"
			}
		}
		return nil, mistake
	}
	return doc.newTable("", "", values), nil
}

func (d *document) newTable(at place, prefix string, values map[string]any) *table {
	t := &table{doc: d, at: at, prefix: prefix, values: values, asked: map[string]bool{}}
	d.tables = append(d.tables, t)
	return t
}

func (d *document) errorAt(offset int, message string) error {
	return &yamlfile.Error{File: d.path, Line: 1 + bytes.Count(d.text[:offset], []byte("\n")), Message: message}
}

func (d *document) fail(err error) { d.err = cmp.Or(d.err, err) }

// warnings lists the first few notes and unknown keys, in the file's order.
func (d *document) warnings() []string {
	const most = 20
	for _, t := range d.tables {
		for key := range t.values {
			if !t.asked[key] {
				t.warn(key, "unknown key %.80q has no effect; %s", t.prefix+key, yamlfile.Suggest(key, slices.Sorted(maps.Keys(t.asked))))
			}
		}
	}
	slices.SortFunc(d.notes, func(a, b note) int { return a.offset - b.offset })
	var lines []string
	for _, n := range d.notes[:min(most, len(d.notes))] {
		lines = append(lines, d.errorAt(n.offset, n.text).Error())
	}
	if len(d.notes) > most {
		lines = append(lines, fmt.Sprintf("%s: %d more warnings", d.path, len(d.notes)-most))
	}
	return lines
}

// offset is where a key stands, or else its table.
func (t *table) offset(key string) int {
	return cmp.Or(t.doc.offsets[t.at.key(key)], t.doc.offsets[t.at])
}

// fail records a mistake. The message follows the key's full name.
func (t *table) fail(key, format string, args ...any) {
	if t.doc.err == nil {
		t.doc.err = t.doc.errorAt(t.offset(key), fmt.Sprintf("%.80s ", t.prefix+key)+fmt.Sprintf(format, args...))
	}
}

func (t *table) refuse(key, what string) {
	t.fail(key, "asks for %s, which nightlab does not support; %s", what, leaveOut)
}

func (t *table) warn(key, format string, args ...any) {
	t.doc.notes = append(t.doc.notes, note{t.offset(key), fmt.Sprintf(format, args...)})
}

// accept marks keys as known.
func (t *table) accept(keys ...string) {
	for _, key := range keys {
		t.asked[key] = true
	}
}

func (t *table) has(key string) bool {
	t.accept(key)
	return t.values[key] != nil
}

func (t *table) keys() []string { return slices.Sorted(maps.Keys(t.values)) }

// get gives the zero value for a key that is absent.
func get[T any](t *table, key, kind string) T {
	value, ok := t.values[key].(T)
	if t.has(key) && !ok {
		t.fail(key, "must be %s", kind)
	}
	return value
}

func (t *table) text(key string) string {
	text := get[string](t, key, "text; put it in quotes")
	if strings.ContainsRune(text, 0) {
		t.fail(key, "holds a zero byte; remove it")
	}
	return text
}

func (t *table) required(key string) string {
	text := t.text(key)
	if strings.TrimSpace(text) == "" {
		t.fail(key, "is missing or empty; give it a value")
	}
	return text
}

func (t *table) oneOf(key string, valid ...string) string {
	text := t.text(key)
	if t.has(key) && !slices.Contains(valid, text) {
		t.fail(key, "cannot be %.60q; %s", text, yamlfile.Suggest(text, valid))
	}
	return text
}

// number also takes one in quotes, as Harbor does.
func (t *table) number(key string, absent, least, most float64) float64 {
	if !t.has(key) {
		return absent
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(fmt.Sprint(t.values[key])), 64)
	if err == nil && number >= least && number <= most {
		return number
	}
	t.fail(key, "must be a number from %s to %s", decimal(least), decimal(most))
	return absent
}

func decimal(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }

func (t *table) timeout(absent float64) time.Duration {
	return seconds(t.number("timeout_sec", absent, 0.001, maxSeconds))
}

func seconds(number float64) time.Duration { return time.Duration(number * float64(time.Second)) }

func (t *table) list(key string) []any { return get[[]any](t, key, "a list, in square brackets") }

func (t *table) table(key string) *table {
	return t.doc.newTable(t.at.key(key), t.prefix+key+".", get[map[string]any](t, key, "a table"))
}

func (t *table) tables(key string) []*table {
	var all []*table
	for i, item := range get[[]any](t, key, "a list of tables; head each with [["+t.prefix+key+"]]") {
		values, ok := item.(map[string]any)
		if !ok {
			t.fail(key, "must hold only tables")
		}
		all = append(all, t.doc.newTable(t.at.key(key).item(i), t.prefix+key+".", values))
	}
	return all
}
