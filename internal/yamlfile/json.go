package yamlfile

import (
	"encoding/json"
	"strings"
)

// asJSON writes a value of any shape. Unquoted numbers, true and false keep
// their kinds, an empty value is null, and all else is text.
func asJSON(n *node) (json.RawMessage, error) {
	switch {
	case n.kind == empty:
		return json.RawMessage("null"), nil
	case n.kind == scalar && n.plain && json.Valid([]byte(n.text)) && !strings.ContainsAny(n.text, `"[{`):
		return json.RawMessage(n.text), nil
	case n.kind == scalar:
		return json.Marshal(n.text)
	}
	items, object := []json.RawMessage{}, map[string]json.RawMessage{}
	for _, child := range n.children {
		value, err := asJSON(child)
		if err != nil {
			return nil, err
		}
		items, object[child.key] = append(items, value), value
	}
	if n.kind == list {
		return json.Marshal(items)
	}
	return json.Marshal(object)
}
