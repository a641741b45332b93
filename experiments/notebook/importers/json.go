package importers

import (
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxJSONDepth = 1000
	maxItems     = 1_000_000 // in a list, an object or a row: each takes far more memory than its text
)

// validJSON accepts NaN and Infinity.
func validJSON(text string) error {
	if err := checkShape(text); err != nil {
		return err
	}
	if !gjson.Valid(strictJSON(text)) {
		return errors.New("the JSON is empty, cut short or damaged; restore the file, or move it away")
	}
	return nil
}

// checkShape enforces the limits on depth and width.
func checkShape(text string) error {
	var commas []int // in each open list or object
	for i := range outsideStrings(text) {
		switch open := len(commas); {
		case text[i] == '{' || text[i] == '[':
			if commas = append(commas, 0); open == maxJSONDepth {
				return fmt.Errorf("the JSON is nested over %d deep", maxJSONDepth)
			}
		case open == 0:
		case text[i] == '}' || text[i] == ']':
			commas = commas[:open-1]
		case text[i] == ',':
			if commas[open-1]++; commas[open-1] == maxItems {
				return fmt.Errorf("a list or an object in the JSON has over %d items", maxItems)
			}
		}
	}
	return nil
}

// strictJSON rewrites the bare constants that Python allows, which gjson
// would misparse: NaN becomes "NaN", and Infinity becomes 1e999.
func strictJSON(text string) string {
	if !strings.Contains(text, "NaN") && !strings.Contains(text, "Infinity") {
		return text
	}
	var strict strings.Builder
	copied := 0
	for i := range outsideStrings(text) {
		for _, constant := range [][2]string{{"NaN", `"NaN"`}, {"Infinity", "1e999"}} {
			if strings.HasPrefix(text[i:], constant[0]) {
				strict.WriteString(text[copied:i] + constant[1])
				copied = i + len(constant[0])
			}
		}
	}
	return strict.String() + text[copied:]
}

// outsideStrings yields the offsets of JSON's punctuation, numbers and constants.
func outsideStrings(text string) iter.Seq[int] {
	return func(yield func(int) bool) {
		quoted := false
		for i := 0; i < len(text); i++ {
			switch {
			case quoted && text[i] == '\\':
				i++
			case text[i] == '"':
				quoted = !quoted
			case !quoted && !yield(i):
				return
			}
		}
	}
}
