package configfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Error is a mistake in a user's file. Line is 0 if it concerns the whole file.
type Error struct {
	File    string
	Line    int
	Column  int
	Message string // what is wrong; the fix

	cause error
}

// Errorf makes an *Error on a line of a file. It understands %w.
func Errorf(file string, line int, format string, args ...any) error {
	return newError(file, Position{Line: line}, format, args...)
}

func newError(file string, at Position, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{File: file, Line: at.Line, Column: at.Column, Message: cause.Error(), cause: cause}
}

// Error returns "file:line: message", with control characters replaced so that it is safe to print.
func (e *Error) Error() string {
	place := e.File
	if e.Line > 0 {
		place += ":" + strconv.Itoa(e.Line)
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, place+": "+e.Message)
}

// Unwrap returns the underlying error, if any.
func (e *Error) Unwrap() error { return e.cause }

// Suggest says how to fix a name that is not among the valid ones.
func Suggest(name string, valid []string) string {
	name = strings.ToLower(shorten(name))
	distance := func(other string) int { return levenshtein.ComputeDistance(name, strings.ToLower(other)) }
	switch len(valid) {
	case 0:
		return "remove it"
	case 1:
		return "use " + strconv.Quote(valid[0])
	}
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(1, len(name)/3) {
		return "did you mean " + strconv.Quote(nearest) + "?"
	}
	return "the nearest is " + strconv.Quote(nearest) + " (valid: " + strings.Join(valid, ", ") + ")"
}

// shorten cuts a user's text to a length that fits in a message.
func shorten(text string) string {
	const most = 60
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most]) + "..."
	}
	return text
}
