package lemans

import (
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/internal/configfile"
)

// value keeps its own file through inheritance, so paths and errors refer to that file.
type value = configfile.Value

// reader adds the conventions of lemans to configfile's: units, relative paths, and unknown keys as warnings.
type reader struct{ configfile.Reader }

// section checks that v is a mapping, and warns of keys other than the known ones.
func (r *reader) section(v value, known ...string) value {
	for key, fix := range r.Mapping(v).UnknownKeys(known) {
		r.Warnf(v.Get(key), "unknown key %.60q has no effect, here or in lemans; %s", key, fix)
	}
	return v
}

// warnings lists each warning once.
func (r *reader) warnings() (lines []string) {
	for _, warning := range r.Warnings() {
		if line := warning.Error(); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// numberFormat is a kind of number, with the multiplier of each of its units.
type numberFormat struct {
	units map[string]float64
	whole bool
	most  float64
	hint  string
}

var (
	count   = numberFormat{map[string]float64{"": 1}, true, 1e9, "a whole number, such as 4"}
	dollars = numberFormat{map[string]float64{"": 1}, false, 1e9, "a number of dollars, such as 2.5"}
	seconds = numberFormat{
		map[string]float64{"": 1, "ms": 1e-3, "s": 1, "m": 60, "h": 3600, "d": 86400}, false, 1e9,
		"seconds, or a number with one of ms, s, m, h and d, such as 90m",
	}
	megabytes = numberFormat{
		map[string]float64{"": 1, "mb": 1, "gb": 1 << 10, "tb": 1 << 20}, false, 1e9,
		"megabytes, or a number with one of MB, GB and TB, such as 2GB",
	}

	quantity = regexp.MustCompile(`^\s*\+?(\d[\d_]*(?:\.\d*)?|\.\d+)\s*([A-Za-z]*)\s*$`)
)

func (r *reader) number(v value, m numberFormat, fallback float64) float64 {
	if !v.IsSet() {
		return fallback
	}
	if parts := quantity.FindStringSubmatch(r.Text(v)); parts != nil {
		number, err := strconv.ParseFloat(strings.ReplaceAll(parts[1], "_", ""), 64)
		unit, known := m.units[strings.ToLower(parts[2])]
		if number *= unit; err == nil && known && number <= m.most && (!m.whole || number == math.Trunc(number)) {
			return number
		}
	}
	r.Invalidf(v, "cannot be %.60q; write %s", v.Text(), m.hint)
	return fallback
}

func (r *reader) duration(v value, fallback time.Duration) time.Duration {
	return time.Duration(math.Round(r.number(v, seconds, fallback.Seconds()) * float64(time.Second)))
}

// path resolves v from the file that declared it.
func (r *reader) path(v value) string {
	if r.Text(v) == "" {
		return ""
	}
	return resolve(v, v.Text())
}

// resolve makes a path relative to the folder of the file that v is written in.
func resolve(v value, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(v.File()), path)
}
