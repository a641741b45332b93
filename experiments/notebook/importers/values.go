package importers

import (
	"errors"
	"fmt"
	"math"
	"slices"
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

// value is a cell's text. Each of its errors follows the column and the text in a sentence.
type value struct {
	text     string
	notation notation
}

func (v value) absent() bool {
	return slices.Contains([]string{"na", "n/a", "#n/a", "null", "none", "unknown", "-", "–", "—"}, strings.ToLower(v.text))
}

// prose takes off the apostrophe that keeps a spreadsheet from running text as a formula.
func (v value) prose() (string, error) {
	if bare, guarded := strings.CutPrefix(v.text, "'"); guarded && safetext.Spreadsheet(bare) == v.text {
		return bare, nil
	}
	return v.text, nil
}

// name is the same however a system encodes accents and spaces.
func (v value) name() (string, error) {
	text, err := v.prose()
	if len(text) > maxNameBytes {
		err = fmt.Errorf("is over %d bytes long; shorten it", maxNameBytes)
	}
	return norm.NFC.String(strings.ReplaceAll(text, "\u00a0", " ")), err
}

func (v value) items() ([]string, error) {
	text, err := v.prose()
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

func (v value) faults() (transcript.Faults, error) {
	counts, err := v.counts()
	faults := transcript.Faults{}
	for kind, n := range counts {
		faults[transcript.Fault(kind)] = n
	}
	return faults, err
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

var truths = map[string]bool{
	"true": true, "yes": true, "y": true, "pass": true, "passed": true,
	"false": false, "no": false, "n": false, "fail": false, "failed": false,
}

func (v value) truth() (bool, error) {
	score, err := v.score()
	if err != nil || score != 0 && score != 1 {
		return false, errors.New("is neither true nor false; write true, false, 1 or 0")
	}
	return score == 1, nil
}

func (v value) score() (float64, error) {
	switch truth, isWord := truths[strings.ToLower(v.text)]; {
	case !isWord:
		return v.fraction()
	case truth:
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
