package importers

import (
	"errors"
	"strconv"
	"strings"
)

// notation is what a file shows of how it writes numbers, which settles whether 1,234 is over a thousand.
type notation struct {
	separator    rune // between cells
	point, comma bool // some number can only be read with this decimal mark
}

// tieBreak says how to read 1,234 when the file gives no hint.
type tieBreak int

const (
	refuse tieBreak = iota
	asDecimal
	asThousands
)

func (n *notation) observe(text string) {
	if !strings.ContainsAny(text, ".,") {
		return
	}
	text = strings.Trim(text, "US$D% ")
	_, point := parseWith(text, ".", ",")
	_, comma := parseWith(text, ",", ".")
	n.point, n.comma = n.point || point && !comma, n.comma || comma && !point
}

func (n notation) parse(text string, inDoubt tieBreak) (float64, error) {
	point, isPoint := parseWith(text, ".", ",")
	comma, isComma := parseWith(text, ",", ".")
	switch {
	case !isPoint && !isComma:
		return 0, errors.New("is not a number; write one, or leave the cell empty")
	case !isComma || isPoint && point == comma:
		return point, nil
	case !isPoint || n.comma && !n.point:
		return comma, nil
	case n.point && !n.comma, n.separator == ',', n.separator != ';' && strings.Contains(text, ".") && !n.comma:
		return point, nil
	case inDoubt == asDecimal:
		return min(point, comma), nil
	case inDoubt == asThousands:
		return max(point, comma), nil
	}
	return 0, errors.New("may have a decimal mark or a thousands separator, and the rest of the file does not say which; write it with no separator, or with one more decimal")
}

var groupMarks = strings.NewReplacer("'", " ", "’", " ")

// parseWith reads a number that has the given marks. Unlike strconv, it refuses NaN, inf and hexadecimal.
func parseWith(text, decimal, thousands string) (float64, bool) {
	whole, fraction, hasFraction := strings.Cut(text, decimal)
	if strings.ContainsFunc(whole, notPlain) || strings.Contains(whole, thousands) {
		groups := strings.Split(strings.ReplaceAll(groupMarks.Replace(whole), thousands, " "), " ")
		lead := strings.TrimLeft(groups[0], "+-")
		if lead == "" || len(lead) > 3 || lead[0] == '0' {
			return 0, false
		}
		for _, group := range groups[1:] {
			if len(group) != 3 || strings.Trim(group, "0123456789") != "" {
				return 0, false
			}
		}
		whole = strings.Join(groups, "")
	}
	if hasFraction {
		whole += "." + fraction
	}
	if strings.ContainsFunc(whole, notPlain) {
		return 0, false
	}
	n, err := strconv.ParseFloat(whole, 64)
	return n + 0, err == nil // adding 0 turns -0 into 0
}

func notPlain(r rune) bool { return (r < '0' || r > '9') && !strings.ContainsRune(".eE+-", r) }
