package yamlfile

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// target describes the place that a value is decoded into.
type target struct {
	label string // what messages call it
	tag   reflect.StructTag
}

func (d *Doc) decode(n *node, into reflect.Value, t target) error {
	if into.Type() == reflect.TypeFor[json.RawMessage]() {
		raw, err := asJSON(n)
		into.SetBytes(raw)
		return err
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return d.decode(n, into.Elem(), t)
	case reflect.Struct:
		return d.decodeStruct(n, into, t)
	case reflect.Map:
		return d.decodeMap(n, into, t)
	case reflect.Slice:
		return d.decodeList(n, into, t)
	default:
		return d.decodeScalar(n, into, t)
	}
}

// field is a struct field that a file can set.
type field struct {
	key, option string
	value       reflect.Value
	tag         reflect.StructTag
}

func fieldsOf(value reflect.Value) []field {
	var fields []field
	for i := range value.NumField() {
		tag := value.Type().Field(i).Tag
		key, option, _ := strings.Cut(tag.Get("yaml"), ",")
		if option == "inline" {
			fields = append(fields, fieldsOf(value.Field(i))...)
		} else if key != "" || option == "short" {
			fields = append(fields, field{key: key, option: option, value: value.Field(i), tag: tag})
		}
	}
	return fields
}

func (d *Doc) decodeStruct(n *node, into reflect.Value, t target) error {
	fields := fieldsOf(into)
	var keys []string
	for _, f := range fields {
		if f.option == "short" && n.kind != mapping {
			return d.decode(n, f.value, target{t.label, f.tag})
		}
		if f.key != "" {
			keys = append(keys, f.key)
		}
	}
	if n.kind != mapping && n.kind != empty {
		return d.ErrorAt(n.at, `%s must be a mapping, not %s; write "key: value" lines, with keys from: %s`,
			t.label, n.kind, strings.Join(keys, ", "))
	}
	for _, child := range n.children {
		i := slices.IndexFunc(fields, func(f field) bool { return f.key != "" && f.key == child.key })
		if i < 0 {
			return d.unknownKey(child, keys)
		}
		if err := d.decode(child, fields[i].value, target{child.key, fields[i].tag}); err != nil {
			return err
		}
	}
	for _, f := range fields {
		if f.option == "required" && n.child(f.key) == nil {
			return d.ErrorAt(n.at, "%s has no %q; add that key", t.label, f.key)
		}
	}
	return nil
}

func (d *Doc) unknownKey(n *node, valid []string) error {
	if n.kind == empty && strings.Contains(n.key, " ") {
		return d.ErrorAt(n.keyAt, "unknown key %q; inside braces a comma ends a value, so put that value in quotes", shorten(n.key))
	}
	return d.ErrorAt(n.keyAt, "unknown key %q; %s", shorten(n.key), Suggest(n.key, valid))
}

func (d *Doc) decodeMap(n *node, into reflect.Value, t target) error {
	if n.kind != mapping && n.kind != empty {
		return d.ErrorAt(n.at, `%s must be a mapping, not %s; write one "name: ..." line for each`, t.label, n.kind)
	}
	into.Set(reflect.MakeMapWithSize(into.Type(), len(n.children)))
	for _, child := range n.children {
		value := reflect.New(into.Type().Elem()).Elem()
		if err := d.decode(child, value, target{child.key, t.tag}); err != nil {
			return err
		}
		into.SetMapIndex(reflect.ValueOf(child.key).Convert(into.Type().Key()), value)
	}
	return nil
}

// takesText reports whether a value of this type can be written as one string.
func takesText(t reflect.Type) bool {
	return t.Kind() == reflect.String || t.Kind() == reflect.Struct &&
		slices.ContainsFunc(fieldsOf(reflect.New(t).Elem()), func(f field) bool { return f.option == "short" })
}

func (d *Doc) decodeList(n *node, into reflect.Value, t target) error {
	items := n.children
	if n.kind == scalar && takesText(into.Type().Elem()) {
		items = []*node{n}
	} else if n.kind != list && n.kind != empty {
		return d.ErrorAt(n.at, `%s must be a list, not %s; start each item with "- "`, t.label, n.kind)
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if err := d.decode(item, into.Index(i), target{"an item of " + t.label, t.tag}); err != nil {
			return err
		}
	}
	return nil
}
