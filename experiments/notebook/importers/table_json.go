package importers

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// readJSON reads objects, one after another or in an array.
func (t *table) readJSON(text string) error {
	t.notation.separator = ','
	decoder := json.NewDecoder(strings.NewReader(text))
	inArray := strings.HasPrefix(strings.TrimSpace(text), "[")
	if inArray {
		if _, err := decoder.Token(); err != nil {
			return err
		}
	}
	keys, line, counted := map[string]*column{}, 1, 0
	for decoder.More() {
		start := len(text) - len(strings.TrimLeft(text[decoder.InputOffset():], ", \t\n"))
		line, counted = line+strings.Count(text[counted:start], "\n"), start
		var object json.RawMessage
		if err := decoder.Decode(&object); err != nil {
			return badinput.Errorf("%s: this is not JSON (%w); write one object a line, with null for a missing figure", t.origin(line), err)
		}
		next := t.objectRow(gjson.ParseBytes(object), keys)
		next.line = line
		if err := t.add(next); err != nil {
			return err
		}
	}
	rest := strings.TrimSpace(text[decoder.InputOffset():])
	if inArray && rest != "]" || !inArray && rest != "" {
		return badinput.Errorf("%s: the JSON is cut short or has a stray bracket after this row; mend it", t.origin(line))
	}
	if missing := missingFrom(slices.Collect(maps.Values(keys))); len(missing) > 0 && len(t.rows) > 0 && t.rows[0].fault == nil {
		return t.lacks(t.rows[0].line, missing, slices.Sorted(maps.Keys(keys)))
	}
	return nil
}

// objectRow turns an object into a row. It records each new key, with its column, in keys.
func (t *table) objectRow(object gjson.Result, keys map[string]*column) (r row) {
	if !object.IsObject() {
		return row{fault: errors.New(`the row is not an object; write {"task": ..., "arm": ..., "score": ...}`)}
	}
	if err := checkShape(object.Raw); err != nil {
		return row{fault: err}
	}
	for key, field := range object.ForEach {
		c, met := keys[key.Str]
		if !met {
			c = columnNamed(key.Str)
			keys[key.Str] = c
		}
		text := strings.TrimSpace(textOf(field))
		switch {
		case c == nil && !met:
			t.ignore(key.Str)
		case c == nil || text == "" && !field.IsArray():
		case slices.ContainsFunc(r.cells, func(earlier cell) bool { return earlier.column == c }):
			return row{fault: fmt.Errorf("the row gives %s twice; remove one", c.name)}
		case field.Type == gjson.JSON && !c.list:
			return row{fault: fmt.Errorf("%s holds a list or an object; give one value", c.name)}
		case text != "":
			r.cells = append(r.cells, cell{c, text})
		}
	}
	return r
}

// textOf spells a value as nightlab's CSV does.
func textOf(field gjson.Result) string {
	switch field.Type {
	case gjson.Number:
		return field.Raw
	case gjson.JSON:
		var items []string
		for key, item := range field.ForEach {
			if field.IsObject() {
				items = append(items, key.Str+"="+item.String())
			} else {
				items = append(items, item.String())
			}
		}
		return strings.Join(items, ";")
	}
	return field.String()
}
