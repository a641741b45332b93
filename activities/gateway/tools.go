package gateway

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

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

// fault says what is wrong with a call's arguments, or "" if nothing is.
func (t Tool) fault(arguments string) string {
	if !isObject(arguments) {
		return "its arguments are not a valid JSON object"
	}
	for _, p := range t.Parameters {
		if fault := p.fault(gjson.Get(arguments, p.Name)); fault != "" {
			return fmt.Sprintf("the argument %q %s", p.Name, fault)
		}
	}
	return ""
}

func (p Parameter) fault(value gjson.Result) string {
	switch {
	case value.Type == gjson.Null:
		if !p.Optional {
			return "is missing"
		}
	case p.Integer:
		if _, err := strconv.ParseInt(value.String(), 10, 32); err != nil {
			return "must be a whole number"
		}
	case value.Type != gjson.String:
		return "must be a string"
	case strings.ContainsRune(value.Str, 0):
		return "holds a NUL character"
	}
	return ""
}

func isObject(text string) bool {
	return json.Valid([]byte(text)) && gjson.Parse(text).IsObject()
}
