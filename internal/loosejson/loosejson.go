// Package loosejson reads numbers and times from other programs' JSON. An impossible value counts as unknown.
package loosejson

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// MaxFigure is the largest number accepted. Whole numbers up to it are exact, and sums of them stay finite.
const MaxFigure = 1e15

// Amount is nil unless the value is a number that a cost or a time can be.
func Amount(value gjson.Result) *float64 {
	if value.Type == gjson.Number && value.Num >= 0 && value.Num <= MaxFigure {
		return &value.Num
	}
	return nil
}

// Count is nil unless the value is a number that a count can be.
func Count(value gjson.Result) *int {
	if n := Amount(value); n != nil {
		return new(int(*n))
	}
	return nil
}

// CountOrZero is for a count that is left out when there is nothing to count.
func CountOrZero(value gjson.Result) int {
	if n := Count(value); n != nil {
		return *n
	}
	return 0
}

// Time reads ISO 8601, taking a time with no zone as UTC. It is zero if there is none.
func Time(value gjson.Result) time.Time {
	text := strings.Replace(value.Str, " ", "T", 1)
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700"} {
		if moment, err := time.Parse(layout, text); err == nil {
			return moment.UTC()
		}
	}
	return time.Time{}
}
