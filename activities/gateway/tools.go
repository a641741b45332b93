package gateway

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Tool is something that the model may call.
type Tool struct {
	Name        string
	Description string
	Parameters  []Parameter
	given       json.RawMessage // if set, sent to the model unchanged
}

// ToolWithSchema is a tool whose arguments any JSON Schema describes. Only
// their top level is checked; the rest is left to the tool.
func ToolWithSchema(name, description string, schema json.RawMessage) Tool {
	tool, parsed := Tool{Name: name, Description: description}, gjson.ParseBytes(schema)
	if parsed.Get("properties").IsObject() {
		tool.given = schema
	}
	for name, property := range parsed.Get("properties").ForEach {
		required := slices.ContainsFunc(parsed.Get("required").Array(), func(r gjson.Result) bool { return r.Str == name.Str })
		p := Parameter{Name: name.Str, Description: property.Get("description").Str, Optional: !required}
		if property.Get("type").Str != "string" || property.Get("enum").Exists() {
			p.Description, p.schema = property.Raw, property.Raw
		}
		tool.Parameters = append(tool.Parameters, p)
	}
	return tool
}

func toolNames(tools []Tool) []string {
	return lists.Map(tools, func(tool Tool) string { return tool.Name })
}

func describeTools(tools []Tool) []protocol.Tool {
	return lists.Map(tools, func(t Tool) protocol.Tool {
		return protocol.Tool{Name: t.Name, Description: t.Description, Schema: t.schema()}
	})
}

// Parameter is one argument of a tool.
type Parameter struct {
	Name        string
	Description string
	Integer     bool // otherwise a string
	Optional    bool
	schema      string // set if it is more than a plain string or Integer
}

// unquoted returns the JSON value for a parameter with a schema. Calls written as text hold only strings, so these are decoded.
func (p Parameter) unquoted(given gjson.Result) string {
	if given.Type == gjson.String && gjson.Valid(given.Str) && !strings.Contains(gjson.Get(p.schema, "[type,anyOf.#.type,oneOf.#.type]").Raw, `"string"`) {
		return given.Str
	}
	return given.Raw
}

// schema is the part of JSON Schema that describes a tool's arguments.
type schema struct {
	Type        string            `json:"type"`
	Description string            `json:"description,omitempty"`
	Properties  map[string]schema `json:"properties,omitzero"`
	Required    []string          `json:"required,omitempty"`
}

func (t Tool) schema() json.RawMessage {
	if t.given != nil {
		return t.given
	}
	object := schema{Type: "object", Properties: map[string]schema{}}
	for _, p := range t.Parameters {
		property := schema{Type: "string", Description: p.Description}
		if p.Integer {
			property.Type = "integer"
		}
		object.Properties[p.Name] = property
		if !p.Optional {
			object.Required = append(object.Required, p.Name)
		}
	}
	encoded, _ := json.Marshal(object) // strings always encode
	return encoded
}
