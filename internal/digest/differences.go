package digest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const unset = "(unset)"

// Differences explains why two values have different digests, with one short
// line for each part of their JSON form that changed. Lists of objects are
// numbered from 1, as tickets are.
func Differences[T any](before, after T) []string {
	return differ{}.between("", encode(before), encode(after))
}

// WholeDifferences is Differences with every text whole, and with the parts of
// each list item that was added or removed.
func WholeDifferences[T any](before, after T) []string {
	return differ{whole: true}.between("", encode(before), encode(after))
}

type differ struct{ whole bool }

func (d differ) between(path string, before, after json.RawMessage) []string {
	if bytes.Equal(before, after) {
		return nil
	}
	var lines []string
	if a, b, ok := both[map[string]json.RawMessage](before, after); ok {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			lines = append(lines, d.between(strings.TrimPrefix(path+"."+key, "."), a[key], b[key])...)
		}
		return lines
	}
	if a, b, ok := both[[]map[string]json.RawMessage](before, after); ok {
		for i := range max(len(a), len(b)) {
			item := fmt.Sprintf("%s[%d]", path, i+1)
			switch {
			case i >= len(a) && d.whole:
				lines = append(lines, d.between(item, nil, encode(b[i]))...)
			case i >= len(b) && d.whole:
				lines = append(lines, d.between(item, encode(a[i]), nil)...)
			case i >= len(a):
				lines = append(lines, item+": added")
			case i >= len(b):
				lines = append(lines, item+": removed")
			default:
				lines = append(lines, d.between(item, encode(a[i]), encode(b[i]))...)
			}
		}
		return lines
	}
	return []string{d.change(path, before, after)}
}

// both decodes two values as one type, an absent value being its zero.
func both[T any](before, after json.RawMessage) (a, b T, ok bool) {
	ok = (before == nil || json.Unmarshal(before, &a) == nil) && (after == nil || json.Unmarshal(after, &b) == nil)
	return a, b, ok
}

func (d differ) change(path string, before, after json.RawMessage) string {
	var was, now string
	if a, b, ok := both[time.Duration](before, after); ok && strings.HasSuffix(path, "_ns") {
		path, was, now = strings.TrimSuffix(path, "_ns"), a.String(), b.String()
	} else if a, b, ok := both[string](before, after); ok {
		was, now = d.excerpts(a, b, strconv.Quote)
	} else if a, b, ok := both[[]string](before, after); ok {
		was, now = d.excerpts(fmt.Sprintf("%q", a), fmt.Sprintf("%q", b), strings.Clone)
	} else {
		was, now = d.excerpts(string(before), string(after), strings.Clone)
	}
	if before == nil {
		was = unset
	}
	if after == nil {
		now = unset
	}
	return path + ": " + was + " -> " + now
}

// excerpts shows two texts from just before their first difference.
func (d differ) excerpts(before, after string, show func(string) string) (string, string) {
	if d.whole {
		return show(before), show(after)
	}
	const lead, width = 15, 60
	a, b := []rune(before), []rune(after)
	start := 0
	if max(len(a), len(b)) > width {
		for start < min(len(a), len(b)) && a[start] == b[start] {
			start++
		}
		start = max(0, start-lead)
	}
	cut := func(text []rune) string {
		end := min(len(text), start+width)
		shown := show(string(text[start:end]))
		if start > 0 {
			shown = "..." + shown
		}
		if end < len(text) {
			shown += "..."
		}
		return shown
	}
	return cut(a), cut(b)
}
