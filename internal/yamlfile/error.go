package yamlfile

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Error is a mistake in a user's file. Line is 0 when the whole file is at fault.
type Error struct {
	File    string
	Line    int
	Column  int
	Message string // what is wrong; the fix

	cause error
}

// Error gives "file:line: message", with nothing that a terminal would obey.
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

// Unwrap gives the error that this one reports, if any.
func (e *Error) Unwrap() error { return e.cause }

// Position is a place in a file. Both parts count from 1.
type Position struct {
	Line   int
	Column int
}

// Path leads from the top of a file to a value. The nil Path is the top.
type Path []string

// At is the path through the given keys.
func At(keys ...string) Path { return keys }

// Key is the path further on through the given keys.
func (p Path) Key(keys ...string) Path { return slices.Concat(p, keys) }

// Index is the path to an item of the list at p, counting from 0.
func (p Path) Index(i int) Path { return p.Key(strconv.Itoa(i)) }

// Suggest words the fix for a name that is not among the valid ones.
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
