package retrieval

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// Passage is a bounded piece of one section of a file.
type Passage struct {
	ID       string   // path#heading, then ~2, ~3 and so on for more under that name
	Tier     int      // its index in the corpus's tiers
	Path     string   // begins with the tier's name
	Headings []string // outermost first
	Text     string
}

// Title is the passage's heading trail, or its path if it has no heading.
func (p Passage) Title() string {
	if len(p.Headings) == 0 {
		return p.Path
	}
	return strings.Join(p.Headings, " > ")
}

// Matches reports whether a reference names the passage. A reference is a file
// or file#heading, or an ID. The file may leave out leading folders, and a
// heading takes in those below it.
func (p Passage) Matches(reference string) bool { return parseReference(reference).names(p) }

// Rank is the position, from 1, of the first passage that a reference names, or 0.
func Rank(passages []Passage, references []string) int {
	return 1 + slices.IndexFunc(passages, func(p Passage) bool { return slices.ContainsFunc(references, p.Matches) })
}

type reference struct{ whole, file, heading string }

func parseReference(text string) reference {
	text = strings.TrimPrefix(strings.TrimSpace(text), "./")
	file, heading, _ := strings.Cut(text, "#")
	return reference{whole: text, file: path.Clean(file), heading: slug(heading)}
}

func (r reference) names(p Passage) bool {
	if endsWithPath(p.Path, r.whole) || strings.Contains(r.whole, "#") && endsWithPath(p.ID, r.whole) {
		return true
	}
	return endsWithPath(p.Path, r.file) &&
		slices.ContainsFunc(p.Headings, func(heading string) bool { return slug(heading) == r.heading })
}

func endsWithPath(whole, end string) bool {
	before, ok := strings.CutSuffix(whole, end)
	return ok && (before == "" || strings.HasSuffix(before, "/"))
}

// slug spells a heading as part of an ID.
func slug(heading string) string {
	words := strings.FieldsFunc(strings.ToLower(heading), func(r rune) bool {
		// Ruby's save and save! are different methods.
		return !isWordRune(r) && r != '_' && r != '!'
	})
	return strings.Join(words, "-")
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }
