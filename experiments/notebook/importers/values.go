package importers

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/loosejson"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

const maxNameBytes = 1000

var (
	errAbsent         = errors.New("is not given")
	errForeignOutcome = errors.New("is not an outcome of nightlab's")
)

// value is a cell's text. Its errors are worded to follow the column's name and the text: `score "x" is not...`.
type value struct {
	text     string
	notation notation
}

func (v value) absent() bool {
	return slices.Contains([]string{"na", "n/a", "#n/a", "null", "none", "unknown", "-", "–", "—"}, strings.ToLower(v.text))
}

// unescaped takes off the apostrophe that keeps a spreadsheet from running text as a formula.
func (v value) unescaped() (string, error) {
	if bare, guarded := strings.CutPrefix(v.text, "'"); guarded && safetext.Spreadsheet(bare) == v.text {
		return bare, nil
	}
	return v.text, nil
}

// name normalizes accents and spaces, so that a name is the same from every system.
func (v value) name() (string, error) {
	text, err := v.unescaped()
	if len(text) > maxNameBytes {
		err = fmt.Errorf("is over %d bytes long; shorten it", maxNameBytes)
	}
	return norm.NFC.String(strings.ReplaceAll(text, "\u00a0", " ")), err
}

func (v value) items() ([]string, error) {
	text, err := v.unescaped()
	return lists.Filter(lists.Map(strings.Split(text, ";"), strings.TrimSpace), func(item string) bool { return item != "" }), err
}

func (v value) counts() (map[string]int, error) {
	items, err := v.items()
	counts := map[string]int{}
	for _, item := range items {
		at := strings.LastIndexByte(item, '=')
		n, err := value{item[at+1:], v.notation}.count()
		if at < 0 || err != nil {
			return nil, errors.New("is not a list of counts; write it as bash=3;read=1")
		}
		counts[item[:at]] = n
	}
	return counts, err
}

var outcomes = []transcript.Outcome{
	transcript.Finished, transcript.TimeLimit, transcript.TurnLimit, transcript.CostLimit, transcript.ContextLimit,
	transcript.Stopped, transcript.FormatError, transcript.Refused, transcript.Invalid,
}

func (v value) outcome() (transcript.Outcome, error) {
	outcome := transcript.Outcome(strings.ReplaceAll(strings.ToLower(v.text), " ", "_"))
	if !slices.Contains(outcomes, outcome) {
		return "", errForeignOutcome
	}
	return outcome, nil
}

var booleanWords = map[string]bool{
	"true": true, "yes": true, "y": true, "pass": true, "passed": true,
	"false": false, "no": false, "n": false, "fail": false, "failed": false,
}

func (v value) boolean() (bool, error) {
	n, err := v.zeroOrOne()
	return n == 1, err
}

func (v value) zeroOrOne() (float64, error) {
	score, err := v.score()
	if err != nil || score != 0 && score != 1 {
		return 0, errors.New("is neither true nor false; write true, false, 1 or 0")
	}
	return score, nil
}

func (v value) score() (float64, error) {
	switch boolean, isWord := booleanWords[strings.ToLower(v.text)]; {
	case !isWord:
		return v.fraction()
	case boolean:
		return 1, nil
	}
	return 0, nil
}

func (v value) fraction() (float64, error) {
	text, percent := strings.CutSuffix(v.text, "%")
	n, err := v.notation.parse(strings.TrimSpace(text), asDecimal)
	if percent {
		n = math.Round(n*1e13) / 1e15 // 8.2% is 0.082, which 8.2 / 100 is not
	}
	if err != nil || n < 0 || n > 1 {
		return 0, errors.New("is not a number from 0 to 1; write 0.85 or 85%, or leave the cell empty if there is none")
	}
	return n, nil
}

var currency = strings.NewReplacer("US$", "", "$", "", "USD", "")

func (v value) dollars() (float64, error) {
	return value{strings.TrimSpace(currency.Replace(v.text)), v.notation}.amount()
}

func (v value) amount() (float64, error) { return v.quantity(refuse) }

func (v value) count() (int, error) {
	n, err := v.quantity(asThousands)
	if err == nil && n != math.Trunc(n) {
		err = errors.New("is not a whole number; mend it, or leave the cell empty")
	}
	return int(n), err
}

func (v value) quantity(inDoubt tieBreak) (float64, error) {
	n, err := v.notation.parse(v.text, inDoubt)
	if err == nil && (n < 0 || n > loosejson.MaxFigure) {
		return 0, fmt.Errorf("is not from 0 to %g; mend it, or leave the cell empty", loosejson.MaxFigure)
	}
	return n, err
}

// notation is what has been inferred about a file's number format. It decides whether 1,234 has a decimal mark.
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
