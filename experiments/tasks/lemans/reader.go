package lemans

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// reader gives values their types. It keeps the first error, and all warnings.
type reader struct {
	err      error
	warnings []string
}

func fileErrorf(file string, line int, format string, args ...any) error {
	return &yamlfile.Error{File: file, Line: line, Message: fmt.Sprintf(format, args...)}
}

func (r *reader) keep(err error) { r.err = cmp.Or(r.err, err) }

func (r *reader) fail(v value, format string, args ...any) { r.keep(v.errorf(format, args...)) }

func (r *reader) warn(v value, format string, args ...any) {
	if warning := v.errorf(format, args...).Error(); !slices.Contains(r.warnings, warning) {
		r.warnings = append(r.warnings, warning)
	}
}

// mapping checks v's shape. Given the known keys, it warns of the others.
func (r *reader) mapping(v value, known ...string) value {
	if v.given() && v.kind != mapping {
		r.fail(v, `%s must be a mapping; write "key: value" lines below it`, v.label())
	}
	for _, key := range v.keys() {
		if len(known) > 0 && !slices.Contains(known, key) {
			r.warn(v.get(key), "unknown key %.60q has no effect, here or in lemans; %s", key, yamlfile.Suggest(key, known))
		}
	}
	return v
}

func (r *reader) text(v value) string {
	if v.given() && v.kind != scalar {
		r.fail(v, "%s must be a single value; if it is text, put all of it in single quotes", v.label())
	}
	return v.text
}

// list takes a single value for a list of one.
func (r *reader) list(v value) []value {
	switch v.kind {
	case scalar:
		return []value{v}
	case mapping:
		r.fail(v, `%s must be a list; start each item with "- "`, v.label())
	}
	return v.items
}

func (r *reader) texts(v value) []string {
	var texts []string
	for _, item := range r.list(v) {
		if strings.TrimSpace(r.text(item)) == "" {
			r.fail(item, "an item of %s is empty; remove it", v.label())
		}
		texts = append(texts, item.text)
	}
	return texts
}

// flag follows YAML 1.1, as Ruby does.
func (r *reader) flag(v value) bool {
	word := strings.ToLower(cmp.Or(r.text(v), "false"))
	if !slices.Contains([]string{"true", "yes", "on", "false", "no", "off"}, word) {
		r.fail(v, "%s cannot be %.60q; write true or false", v.label(), v.text)
	}
	return word == "true" || word == "yes" || word == "on"
}

// measure is a kind of number, with what each of its units is worth.
type measure struct {
	units map[string]float64
	whole bool
	most  float64
	hint  string
}

var (
	count   = measure{map[string]float64{"": 1}, true, 1e9, "a whole number, such as 4"}
	dollars = measure{map[string]float64{"": 1}, false, 1e9, "a number of dollars, such as 2.5"}
	seconds = measure{
		map[string]float64{"": 1, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}, false, 1e9,
		"seconds, or a number with one of ms, s, m, h and d, such as 90m",
	}
	megabytes = measure{
		map[string]float64{"": 1, "mb": 1, "gb": 1 << 10, "tb": 1 << 20}, false, 1e9,
		"megabytes, or a number with one of MB, GB and TB, such as 2GB",
	}

	quantity = regexp.MustCompile(`^\s*\+?(\d[\d_]*(?:\.\d*)?|\.\d+)\s*([A-Za-z]*)\s*$`)
)

func (r *reader) number(v value, m measure, usual float64) float64 {
	if !v.given() {
		return usual
	}
	if parts := quantity.FindStringSubmatch(r.text(v)); parts != nil {
		number, err := strconv.ParseFloat(strings.ReplaceAll(parts[1], "_", ""), 64)
		unit, known := m.units[strings.ToLower(parts[2])]
		if number *= unit; err == nil && known && number <= m.most && (!m.whole || number == math.Trunc(number)) {
			return number
		}
	}
	r.fail(v, "%s cannot be %.60q; write %s", v.label(), v.text, m.hint)
	return usual
}

func (r *reader) duration(v value, usual time.Duration) time.Duration {
	return time.Duration(math.Round(r.number(v, seconds, usual.Seconds()) * float64(time.Second)))
}

// path resolves v from the file that declared it.
func (r *reader) path(v value) string {
	if r.text(v) == "" {
		return ""
	}
	return v.resolve(v.text)
}
