package view

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/analysis"
)

// Shown formats a figure that may be missing.
func Shown[Value any](value *Value, format func(Value) string, missing string) string {
	if value == nil {
		return missing
	}
	return format(*value)
}

// Score takes a third decimal where two would pass a near miss off as 0 or 1.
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
	return fmt.Sprintf("%s of %.0f", Significant(evidence), goal)
}

// Tenths gives one decimal.
func Tenths(x float64) string { return fmt.Sprintf("%.1f", x) }

// Percent never passes a near miss off as none or all.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.01:
		return "<1%"
	case share > 0.99 && share < 1:
		return ">99%"
	}
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.2f", share), 64) // as a score is, so that the two agree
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
