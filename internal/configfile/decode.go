package configfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// target describes the place that a value is decoded into.
type target struct {
	label string // what messages call it
	tag   reflect.StructTag
}

// decode fills a Go value by its type and struct tags, which the package's comment lists.
func (r *Reader) decode(v Value, into reflect.Value, t target) {
	switch {
	case r.err != nil:
	case into.Type() == reflect.TypeFor[json.RawMessage]():
		raw, err := json.Marshal(v.forJSON())
		into.SetBytes(raw)
		r.Record(err)
	case into.Kind() == reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		r.decode(v, into.Elem(), t)
	case into.Kind() == reflect.Struct:
		r.decodeStruct(v, into, t)
	case into.Kind() == reflect.Map:
		r.decodeMap(v, into, t)
	case into.Kind() == reflect.Slice:
		r.decodeList(v, into, t)
	default:
		r.decodeScalar(v, into, t)
	}
}

// forJSON keeps the types of unquoted numbers and booleans. Every other scalar is a string.
func (v Value) forJSON() any {
	switch {
	case v.kind == List:
		return lists.OrEmpty(lists.Map(v.items, Value.forJSON))
	case v.kind == Mapping:
		object := map[string]any{}
		for key, field := range v.fields {
			object[key] = field.forJSON()
		}
		return object
	case v.kind != Scalar:
		return nil
	case !v.quoted && json.Valid([]byte(v.text)) && !strings.ContainsAny(v.text, `"[{`):
		return json.RawMessage(v.text)
	}
	return v.text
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

func (r *Reader) decodeStruct(v Value, into reflect.Value, t target) {
	fields := fieldsOf(into)
	var keys []string
	for _, f := range fields {
		if f.option == "short" && v.kind != Mapping {
			r.decode(v, f.value, target{t.label, f.tag})
			return
		}
		if f.key != "" {
			keys = append(keys, f.key)
		}
	}
	if v.IsSet() && v.kind != Mapping {
		r.Failf(v, `%s must be a mapping, not %s; write "key: value" lines, with keys from: %s`, t.label, v.kind, strings.Join(keys, ", "))
	}
	for _, key := range v.order {
		i := slices.IndexFunc(fields, func(f field) bool { return f.key != "" && f.key == key })
		if i < 0 {
			r.Record(unknownKey(key, v.fields[key], keys))
			return
		}
		r.decode(v.fields[key], fields[i].value, target{key, fields[i].tag})
	}
	for _, f := range fields {
		if f.option == "required" && v.Get(f.key).kind == Absent {
			r.Failf(v, "%s has no %q; add that key", t.label, f.key)
		}
	}
}

func unknownKey(key string, v Value, known []string) error {
	fix := Suggest(key, known)
	if v.kind == Null && strings.Contains(key, " ") {
		fix = "inside braces a comma ends a value, so put that value in quotes"
	}
	return newError(v.file, v.keyAt, "unknown key %q; %s", shorten(key), fix)
}

func (r *Reader) decodeMap(v Value, into reflect.Value, t target) {
	if v.IsSet() && v.kind != Mapping {
		r.Failf(v, `%s must be a mapping, not %s; write one "name: ..." line for each`, t.label, v.kind)
	}
	into.Set(reflect.MakeMapWithSize(into.Type(), len(v.order)))
	for _, key := range v.order {
		value := reflect.New(into.Type().Elem()).Elem()
		r.decode(v.fields[key], value, target{key, t.tag})
		into.SetMapIndex(reflect.ValueOf(key).Convert(into.Type().Key()), value)
	}
}

// takesText reports whether a value of this type can be written as one string.
func takesText(t reflect.Type) bool {
	return t.Kind() == reflect.String || t.Kind() == reflect.Struct &&
		slices.ContainsFunc(fieldsOf(reflect.New(t).Elem()), func(f field) bool { return f.option == "short" })
}

func (r *Reader) decodeList(v Value, into reflect.Value, t target) {
	if v.kind == Mapping || v.kind == Scalar && !takesText(into.Type().Elem()) {
		r.Failf(v, `%s must be a list, not %s; start each item with "- "`, t.label, v.kind)
	}
	items := r.List(v)
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		r.decode(item, into.Index(i), target{"an item of " + t.label, t.tag})
	}
}

func (r *Reader) decodeScalar(v Value, into reflect.Value, t target) {
	switch {
	case v.kind == Null:
		r.Failf(v, "%s has no value; give it one, or remove it", t.label)
	case v.kind != Scalar && into.Kind() == reflect.String:
		r.Failf(v, "%s must be text, not %s; put the whole value in single quotes", t.label, v.kind)
	case v.kind != Scalar:
		r.Failf(v, "%s must be a single value, not %s; write it straight after the colon", t.label, v.kind)
	default:
		if err := setScalar(into, v.text, t.tag); err != nil {
			r.Failf(v, "%s cannot be %q; %w", t.label, shorten(v.text), err)
		}
	}
}

// setScalar parses text by the type of its target. An error says how to fix the text.
func setScalar(into reflect.Value, text string, tag reflect.StructTag) error {
	switch {
	case into.Type() == reflect.TypeFor[time.Duration]():
		return setDuration(into, text, tag)
	case into.CanInt():
		number, err := strconv.ParseInt(text, 10, into.Type().Bits())
		if err != nil {
			return errors.New("write a whole number, such as 3")
		}
		into.SetInt(number)
		return checkBounds(float64(number), tag)
	case into.CanFloat():
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return errors.New("write a plain number, such as 0.5")
		}
		into.SetFloat(number)
		return checkBounds(number, tag)
	case into.Kind() == reflect.Bool:
		into.SetBool(strings.EqualFold(text, "true"))
		if !into.Bool() && !strings.EqualFold(text, "false") {
			return errors.New("write true or false")
		}
		return nil
	default:
		if valid := choicesOf(into.Type(), tag); len(valid) > 0 && !slices.Contains(valid, text) {
			return errors.New(Suggest(text, valid))
		}
		into.SetString(text)
		return nil
	}
}

// choicesOf gives a string's allowed values: from its tag, or from its type's Choices method.
func choicesOf(t reflect.Type, tag reflect.StructTag) []string {
	if own, ok := reflect.TypeAssert[interface{ Choices() []string }](reflect.Zero(t)); ok {
		return own.Choices()
	}
	return strings.Fields(tag.Get("oneof"))
}

func setDuration(into reflect.Value, text string, tag reflect.StructTag) error {
	duration, err := time.ParseDuration(text)
	if err != nil {
		if number, err := strconv.ParseFloat(text, 64); err == nil && number > 0 {
			return fmt.Errorf("add a unit, such as %ss or %sm", text, text)
		}
		return errors.New("write a duration, such as 45s, 90m or 1h30m")
	}
	if duration < 0 {
		return errors.New("write a positive duration, such as 90m")
	}
	into.SetInt(int64(duration))
	return checkBounds(duration.Seconds(), tag)
}

func checkBounds(number float64, tag reflect.StructTag) error {
	switch above, least, most := bound(tag, "above"), bound(tag, "min"), bound(tag, "max"); {
	case above != nil && number <= *above:
		return fmt.Errorf("make it more than %s", tag.Get("above"))
	case least != nil && number < *least:
		return fmt.Errorf("make it at least %s", tag.Get("min"))
	case most != nil && number > *most:
		return fmt.Errorf("make it at most %s", tag.Get("max"))
	}
	return nil
}
