package gateway

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// Tool is something that the model may call.
type Tool struct {
	Name        string
	Description string
	Parameters  []Parameter
}

func toolNames(tools []Tool) []string {
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return names
}

// Parameter is one argument of a tool.
type Parameter struct {
	Name        string
	Description string
	Integer     bool // otherwise a string
	Optional    bool
}

// schema is the part of JSON Schema that describes a tool's arguments.
type schema struct {
	Type        string            `json:"type"`
	Description string            `json:"description,omitempty"`
	Properties  map[string]schema `json:"properties,omitempty"`
	Required    []string          `json:"required,omitempty"`
}

func (t Tool) schema() schema {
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
	return object
}

func isObject(text string) bool {
	return json.Valid([]byte(text)) && gjson.Parse(text).IsObject()
}
