// Package fairness finds what hidden tests need that an agent cannot know, and what in a ticket gives the solution away.
// It reads code with a few patterns that fit most languages, and has no parser.
package fairness

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// File is a file before and after a change. A side on which it is absent is empty.
type File struct{ Path, Before, After string }

var (
	hashComments  = []string{"", ".py", ".pyi", ".rb", ".rake", ".sh", ".bash", ".pl", ".r", ".ex", ".exs"}
	slashComments = []string{
		".go", ".rs", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte",
		".java", ".kt", ".scala", ".swift", ".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".php", ".dart",
	}
)

// IsCode reports whether a file is a program's source, as opposed to docs, data or settings.
func IsCode(file string) bool {
	extension := path.Ext(file)
	return extension != "" && (slices.Contains(hashComments, extension) || slices.Contains(slashComments, extension))
}

const (
	doubleQuoted = `"(?:\\.|[^"\\\n])*"`
	singleQuoted = `'(?:\\.|[^'\\\n])*'`
	slashComment = `//.*|/\*(?s:.*?)\*/`
)

// Each matches comments and strings. An escaped character matches too, so that one in a regular expression starts neither.
var (
	hashTokens   = regexp.MustCompile(`\\.|#.*|"""(?s:.*?)"""|'''(?s:.*?)'''|` + doubleQuoted + "|" + singleQuoted)
	scriptTokens = regexp.MustCompile(`\\.|` + slashComment + "|`[^`]*`|" + doubleQuoted + "|" + singleQuoted)
	// In these languages a single quote holds one character, or starts a lifetime.
	compiledTokens = regexp.MustCompile(slashComment + "|`[^`]*`|" + doubleQuoted + `|'\\?.'`)
)

// line is one line of source.
type line struct {
	index    int
	code     string // without comments
	bare     string // also without the contents of strings
	comment  string
	literals []string
}

func (l line) indent() int { return len(l.bare) - len(strings.TrimLeft(l.bare, " \t")) }
func (l line) blank() bool { return strings.TrimSpace(l.bare) == "" }

// linesOf splits a file into lines, and each line into code, strings and comment.
func linesOf(file, text string) []line {
	tokens := hashTokens
	if extension := path.Ext(file); extension == ".go" || extension == ".rs" {
		tokens = compiledTokens
	} else if slices.Contains(slashComments, extension) {
		tokens = scriptTokens
	}
	text = strings.ReplaceAll(text, "\r\n", "\n")
	lines := []line{{}}
	add := func(part string, to func(l *line, piece string)) {
		for n, piece := range strings.Split(part, "\n") {
			if n > 0 {
				lines = append(lines, line{index: len(lines)})
			}
			to(&lines[len(lines)-1], piece)
		}
	}
	asCode := func(l *line, piece string) { l.code, l.bare = l.code+piece, l.bare+piece }
	end := 0
	for _, at := range tokens.FindAllStringIndex(text, -1) {
		add(text[end:at[0]], asCode)
		token, quote := text[at[0]:at[1]], text[at[0]:at[0]+1]
		if len(token) >= 6 && strings.HasPrefix(token, quote+quote+quote) {
			quote = token[:3]
		}
		switch isDocstring := len(quote) == 3 && lines[len(lines)-1].blank(); {
		case quote == `\`:
			add(token, asCode)
		case quote == "#" || quote == "/" || isDocstring:
			add(token, func(l *line, piece string) { l.comment += piece })
		default:
			add(quote, asCode)
			add(token[len(quote):len(token)-len(quote)], func(l *line, piece string) { l.code, l.literals = l.code+piece, append(l.literals, piece) })
			add(quote, asCode)
		}
		end = at[1]
	}
	add(text[end:], asCode)
	return lines
}

// WithoutComments returns the lines of some source, trimmed and without their comments.
func WithoutComments(file, text string) (code []string) {
	for _, l := range linesOf(file, text) {
		code = append(code, strings.TrimSpace(l.code))
	}
	return code
}

// source is a File that has been read.
type source struct {
	path           string
	before, after  []line
	added, removed []line // a line that only moved is in neither
}

// Generated and minified files are larger than this, and tell nothing about a ticket.
const (
	maxSourceBytes = 1 << 20
	maxLineBytes   = 2 << 10
)

func read(files []File) (sources []source) {
	for _, file := range files {
		if !readable(file.Before) || !readable(file.After) {
			continue
		}
		s := source{path: file.Path, before: linesOf(file.Path, file.Before), after: linesOf(file.Path, file.After)}
		s.added, s.removed = beyond(s.after, s.before), beyond(s.before, s.after)
		sources = append(sources, s)
	}
	return sources
}

func readable(text string) bool {
	return len(text) <= maxSourceBytes && !strings.Contains(text, "\x00") &&
		!slices.ContainsFunc(strings.Split(text, "\n"), func(l string) bool { return len(l) > maxLineBytes })
}

// beyond returns the lines of code that others has fewer of.
func beyond(lines, others []line) (extra []line) {
	count := map[string]int{}
	for _, l := range others {
		count[strings.TrimSpace(l.code)]++
	}
	for _, l := range lines {
		code := strings.TrimSpace(l.code)
		if count[code]--; count[code] < 0 && code != "" {
			extra = append(extra, l)
		}
	}
	return extra
}

// AddedLines returns the lines that a change adds to a file of any kind, in order.
func AddedLines(file File) (added []string) {
	plain := func(text string) (lines []line) {
		for piece := range strings.Lines(text) {
			lines = append(lines, line{code: strings.TrimRight(piece, "\r\n")})
		}
		return lines
	}
	for _, l := range beyond(plain(file.After), plain(file.Before)) {
		added = append(added, l.code)
	}
	return added
}

var word = regexp.MustCompile(`[\pL_][\pL\pN_]*`)

// words is a set of names.
type words map[string]bool

func (w words) add(text string) {
	for _, found := range word.FindAllString(text, -1) {
		w[found] = true
	}
}

func wordsOf(text string) words {
	found := words{}
	found.add(text)
	return found
}
