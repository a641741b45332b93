package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// shown formats a figure that may be missing.
func shown[Value any](value *Value, format func(Value) string, missing string) string {
	if value == nil {
		return missing
	}
	return format(*value)
}

// score takes a third decimal where two would pass a near miss off as 0 or 1.
func score(x float64) string {
	text := fmt.Sprintf("%.2f", x)
	if x != math.Round(x) && strings.HasSuffix(text, ".00") {
		return fmt.Sprintf("%.3f", x)
	}
	return text
}

func signed(x float64) string {
	if x > 0 {
		return "+" + score(x)
	}
	return score(x)
}

func scoreRange(i analysis.Interval) string { return score(i[0]) + " to " + score(i[1]) }

// differenceRange marks an end at zero as open when the test rules zero out.
func differenceRange(t analysis.Test) string {
	low, high := signed(t.Interval[0]), signed(t.Interval[1])
	if t.Significant() && t.Interval[0] == 0 {
		low = "above 0"
	}
	if t.Significant() && t.Interval[1] == 0 {
		high = "below 0"
	}
	return low + " to " + high
}

func pValue(p float64) string {
	if p < 0.001 {
		return "<0.001"
	}
	return fmt.Sprintf("%.3f", p)
}

func tenths(x float64) string { return fmt.Sprintf("%.1f", x) }

// percent never passes a near miss off as none or all.
func percent(share float64) string {
	switch {
	case share > 0 && share < 0.01:
		return "<1%"
	case share > 0.99 && share < 1:
		return ">99%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func outOf(part, whole int) string { return fmt.Sprintf("%d/%d", part, whole) }

func times(ratio float64) string { return significant(ratio) + "x" }

// significant gives two decimals, or as many more as it takes to show two digits.
func significant(x float64) string {
	decimals := 2
	if x > 0 && x < 0.01 {
		decimals = 1 - int(math.Floor(math.Log10(x)))
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

// dollars never shows an unknown cost, or a small one, as zero.
func dollars(amount *float64) string {
	return shown(amount, func(x float64) string { return "$" + significant(x) }, "unknown")
}

func duration(seconds float64) string {
	if seconds < 60 {
		return fmt.Sprintf("%.1fs", seconds)
	}
	return (time.Duration(math.Round(seconds)) * time.Second).String()
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}

// words turns a name such as time_limit into prose.
func words[Name ~string](name Name) string { return strings.ReplaceAll(string(name), "_", " ") }

// brief puts a message on one line, and keeps a pasted log from burying the report.
func brief(message string) string { return safetext.Brief(message, 300) }
