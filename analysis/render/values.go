package render

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// Shown formats a figure that may be missing.
func Shown[Value any](value *Value, format func(Value) string, missing string) string {
	if value == nil {
		return missing
	}
	return format(*value)
}

// Score has two decimals, or three if two would round it to exactly 0 or 1.
func Score(x float64) string {
	text := fmt.Sprintf("%.2f", x)
	if x != math.Round(x) && strings.HasSuffix(text, ".00") {
		return fmt.Sprintf("%.3f", x)
	}
	return text
}

// Signed is a difference, with its sign.
func Signed(x float64) string {
	if x > 0 {
		return "+" + Score(x)
	}
	return Score(x)
}

// ScoreRange is an interval of scores.
func ScoreRange(i analysis.Interval) string { return Score(i[0]) + " to " + Score(i[1]) }

// DifferenceRange is the interval of a test.
func DifferenceRange(t analysis.Test) string {
	return Signed(t.Interval[0]) + " to " + Signed(t.Interval[1])
}

// PValue never shows a small p as zero.
func PValue(p float64) string {
	if p < 0.001 {
		return "<0.001"
	}
	return fmt.Sprintf("%.3f", p)
}

// Evidence is how far a sequential test has got towards calling an arm better.
func Evidence(evidence, goal float64) string {
	if evidence < 0.01 {
		return fmt.Sprintf("<0.01 of %.0f", goal)
	}
	return fmt.Sprintf("%s of %.0f", Significant(evidence), goal)
}

// Tenths gives one decimal.
func Tenths(x float64) string { return fmt.Sprintf("%.1f", x) }

// Percent never rounds to 0% or 100%.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.01:
		return "<1%"
	case share > 0.99 && share < 1:
		return ">99%"
	}
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.2f", share), 64) // rounded like Score, so that the two agree
	return fmt.Sprintf("%.0f%%", 100*rounded)
}

// OutOf is a count and its total.
func OutOf(part, whole int) string { return fmt.Sprintf("%d/%d", part, whole) }

// Times is a ratio.
func Times(ratio float64) string { return Significant(ratio) + "x" }

// Significant gives two decimals, and below 0.01 two significant digits.
func Significant(x float64) string { return twoDigitsBelow(0.01, x) }

// Dollars keeps two significant digits of a small cost, and never shows an unknown one as zero.
func Dollars(amount *float64) string {
	return Shown(amount, func(x float64) string { return "$" + twoDigitsBelow(0.1, x) }, "unknown")
}

func twoDigitsBelow(limit, x float64) string {
	decimals := 2
	if x > 0 && x < limit {
		decimals = 1 - int(math.Floor(math.Log10(x/0.995))) // 0.0996 rounds up to 0.10
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

// Duration is a time given in seconds.
func Duration(seconds float64) string {
	if seconds < 60 {
		return fmt.Sprintf("%.1fs", seconds)
	}
	return (time.Duration(math.Round(seconds)) * time.Second).String()
}

// Number is a figure for CSV.
func Number(x float64) string { return strconv.FormatFloat(x, 'g', 12, 64) }

// Optional is a figure for CSV, empty when unknown.
func Optional(x *float64) string { return Shown(x, Number, "") }

// Plural counts a regular noun.
func Plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// Words turns a name such as time_limit into prose.
func Words[Name ~string](name Name) string { return strings.ReplaceAll(string(name), "_", " ") }

// Brief puts a message on one line, and cuts it, since it may be a whole log.
func Brief(message string) string { return safetext.Brief(message, 300) }

// TestState puts the state of a sequential test into words.
func TestState(state string) string {
	if state == "continue" {
		return "undecided"
	}
	return Words(state)
}

// ScriptedWarning goes with every result that comes from a scripted model. ScriptedNote is the same as plain text.
var (
	ScriptedWarning = Paragraph{"Scripted model: ", "the replies came from a script, so these results say nothing about a real model."}
	ScriptedNote    = ScriptedWarning.String()
)

// Some lists the first names, and counts the rest.
func Some(names []string) string {
	const most = 20
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// Versioned tells apart things of one name by the start of their digests.
func Versioned(name, digest string) string { return fmt.Sprintf("%s@%.8s", name, digest) }

// Moment formats a time in UTC, so that output does not depend on the time zone.
func Moment(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }
