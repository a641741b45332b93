package configfile

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Reader checks the types of values and converts them. It keeps the first error,
// so a caller reads on and checks Err once. An unset value reads as the zero value.
type Reader struct {
	err      error
	warnings []*Error
}

// Err is the first error that was recorded.
func (r *Reader) Err() error { return r.err }

// Record keeps err, unless there is an earlier one. It may be nil.
func (r *Reader) Record(err error) { r.err = cmp.Or(r.err, err) }

// Failf records an error at v.
func (r *Reader) Failf(v Value, format string, args ...any) { r.Record(v.Errorf(format, args...)) }

// Invalidf is Failf for a message that starts with the value's name.
func (r *Reader) Invalidf(v Value, format string, args ...any) {
	r.Failf(v, "%.80s "+format, append([]any{v.name}, args...)...)
}

// Warnf records a warning at v.
func (r *Reader) Warnf(v Value, format string, args ...any) {
	r.warnings = append(r.warnings, newError(v.file, v.at, format, args...))
}

// Warnings lists the warnings in the order of their recording.
func (r *Reader) Warnings() []*Error { return r.warnings }

// expect fails if v is set and not ok. The fix depends on the file's syntax.
func (r *Reader) expect(v Value, ok bool, inYAML, inTOML string) {
	switch {
	case ok || !v.IsSet():
	case v.toml:
		r.Invalidf(v, "must be %s", inTOML)
	default:
		r.Invalidf(v, "must be %s", inYAML)
	}
}

// Mapping checks that v is a mapping, and returns it.
func (r *Reader) Mapping(v Value) Value {
	r.expect(v, v.kind == Mapping, `a mapping; write "key: value" lines below it`, "a table")
	return v
}

// List reads a list. In YAML a single value stands for a list of one.
func (r *Reader) List(v Value) []Value {
	if v.kind == Scalar && !v.toml {
		return []Value{v}
	}
	r.expect(v, v.kind == List, `a list; start each item with "- "`, "a list, in square brackets")
	return v.Items()
}

// Text reads a string. In YAML any scalar will do, and is read as it was typed.
func (r *Reader) Text(v Value) string {
	r.expect(v, v.kind == Scalar && (v.quoted || !v.toml), "a single value; if it is text, put all of it in single quotes", "text; put it in quotes")
	if v.toml && strings.ContainsRune(v.text, 0) {
		r.Invalidf(v, "holds a zero byte; remove it")
	}
	return v.Text()
}

// Texts reads a list of strings that are not blank.
func (r *Reader) Texts(v Value) []string {
	var texts []string
	for _, item := range r.List(v) {
		if strings.TrimSpace(r.Text(item)) == "" {
			r.Failf(item, "an item of %s is empty; remove it", v.name)
		}
		texts = append(texts, item.Text())
	}
	return texts
}

// Required reads a string that must be there, and not be blank.
func (r *Reader) Required(v Value) string {
	if strings.TrimSpace(r.Text(v)) == "" {
		r.Invalidf(v, "is missing or empty; give it a value")
	}
	return v.Text()
}

// OneOf reads a string that must be among the valid ones.
func (r *Reader) OneOf(v Value, valid ...string) string {
	if text := r.Text(v); v.IsSet() && !slices.Contains(valid, text) {
		r.Invalidf(v, "cannot be %.60q; %s", text, Suggest(text, valid))
	}
	return v.Text()
}

// Bool reads a boolean. In YAML it also takes version 1.1's yes, no, on and off.
func (r *Reader) Bool(v Value) bool {
	if v.toml {
		r.expect(v, !v.quoted && (v.text == "true" || v.text == "false"), "", "true or false")
		return v.text == "true"
	}
	switch strings.ToLower(r.Text(v)) {
	case "true", "yes", "on":
		return true
	case "", "false", "no", "off":
	default:
		r.Invalidf(v, "cannot be %.60q; write true or false", v.text)
	}
	return false
}

// Number reads a number from least to most, in quotes or not. It returns fallback if v is unset.
func (r *Reader) Number(v Value, fallback, least, most float64) float64 {
	if !v.IsSet() {
		return fallback
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(v.Text()), 64)
	if err == nil && number >= least && number <= most {
		return number
	}
	r.Invalidf(v, "must be a number from %s to %s", strconv.FormatFloat(least, 'f', -1, 64), strconv.FormatFloat(most, 'f', -1, 64))
	return fallback
}

// UnknownKeys yields each key of a mapping that is not among the known ones, with a suggested fix.
func (v Value) UnknownKeys(known []string) iter.Seq2[string, string] {
	return func(yield func(key, fix string) bool) {
		for _, key := range v.Keys() {
			if !slices.Contains(known, key) && !yield(key, Suggest(key, known)) {
				return
			}
		}
	}
}
