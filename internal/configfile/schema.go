package configfile

import (
	"encoding/json"
	"reflect"
	"regexp"
	"strconv"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Schema is a JSON Schema.
type Schema = jsonschema.Schema

const (
	durationPattern = `^(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$`
	schemaLine      = "# yaml-language-server: $schema="
)

var leadingSchemaLine = regexp.MustCompile(`\A` + regexp.QuoteMeta(schemaLine) + `.*\n`)

// WithSchemaLine begins a file with the comment that points editors at its schema.
func WithSchemaLine(text, schemaPath string) string { return schemaLine + schemaPath + "\n" + text }

// WithoutSchemaLine undoes WithSchemaLine.
func WithoutSchemaLine(text string) string { return leadingSchemaLine.ReplaceAllString(text, "") }

// SchemaOf describes the files that decode into the struct T, in draft 7, which
// editors support best. required names top-level keys that the loader checks for itself.
func SchemaOf[T any](title string, required ...string) *Schema {
	schema := mappingSchema(fieldsOf(reflect.New(reflect.TypeFor[T]()).Elem()))
	schema.Schema, schema.Title = "http://json-schema.org/draft-07/schema#", title
	schema.Types, schema.Required = []string{"object"}, append(schema.Required, required...)
	return schema
}

// schemaOf must have a case for each case of Reader.decode.
func schemaOf(t reflect.Type, tag reflect.StructTag) *Schema {
	switch {
	case t == reflect.TypeFor[json.RawMessage]():
		return &Schema{}
	case t.Kind() == reflect.Pointer:
		return schemaOf(t.Elem(), tag)
	case t.Kind() == reflect.Struct:
		fields := fieldsOf(reflect.New(t).Elem())
		if short := shortSchema(fields); short != nil {
			long := mappingSchema(fields)
			long.Types = []string{"object"}
			return &Schema{AnyOf: []*Schema{short, long}}
		}
		return mappingSchema(fields)
	case t.Kind() == reflect.Map:
		return &Schema{Types: []string{"object", "null"}, AdditionalProperties: schemaOf(t.Elem(), tag)}
	case t.Kind() == reflect.Slice:
		return listSchema(t.Elem(), tag)
	}
	return scalarSchema(t, tag)
}

func shortSchema(fields []field) *Schema {
	for _, f := range fields {
		if f.option == "short" {
			return schemaOf(f.value.Type(), f.tag)
		}
	}
	return nil
}

func mappingSchema(fields []field) *Schema {
	schema := &Schema{Types: []string{"object", "null"}, Properties: map[string]*Schema{}, AdditionalProperties: &Schema{Not: &Schema{}}}
	for _, f := range fields {
		if f.key == "" {
			continue
		}
		property := schemaOf(f.value.Type(), f.tag)
		property.Description = f.tag.Get("doc")
		schema.Properties[f.key], schema.PropertyOrder = property, append(schema.PropertyOrder, f.key)
		if f.option == "required" {
			schema.Types, schema.Required = []string{"object"}, append(schema.Required, f.key)
		}
	}
	return schema
}

func listSchema(item reflect.Type, tag reflect.StructTag) *Schema {
	list := &Schema{Types: []string{"array", "null"}, Items: schemaOf(item, tag)}
	if !takesText(item) {
		return list
	}
	return &Schema{AnyOf: []*Schema{list, scalarSchema(reflect.TypeFor[string](), tag)}}
}

func scalarSchema(t reflect.Type, tag reflect.StructTag) *Schema {
	value := reflect.Zero(t)
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return durationSchema(tag)
	case value.CanInt():
		return numberSchema("integer", tag)
	case value.CanFloat():
		return numberSchema("number", tag)
	case t.Kind() == reflect.Bool:
		return &Schema{Type: "boolean"}
	case len(choicesOf(t, tag)) > 0:
		return &Schema{Type: "string", Enum: lists.Map(choicesOf(t, tag), func(word string) any { return word })}
	}
	// Text stays as typed, so "run: true" and "rev: 1234567" need no quotes.
	return &Schema{Types: []string{"string", "number", "boolean"}}
}

func durationSchema(tag reflect.StructTag) *Schema {
	if tag.Get("above") == "0" {
		return &Schema{Type: "string", Pattern: durationPattern, AllOf: []*Schema{{Pattern: "[1-9]"}}}
	}
	// Only 0 needs no unit.
	return &Schema{Types: []string{"string", "integer"}, Pattern: durationPattern, Minimum: new(0.0), Maximum: new(0.0)}
}

func numberSchema(kind string, tag reflect.StructTag) *Schema {
	return &Schema{Type: kind, ExclusiveMinimum: bound(tag, "above"), Minimum: bound(tag, "min"), Maximum: bound(tag, "max")}
}

// bound reads a numeric bound from a struct tag. It is nil if the tag has none.
func bound(tag reflect.StructTag, name string) *float64 {
	value, err := strconv.ParseFloat(tag.Get(name), 64)
	if err != nil {
		return nil
	}
	return &value
}
