package retrieval

import (
	"slices"
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
)

// maxWordBytes leaves out hashes and encoded data.
const maxWordBytes = 80

// stopWords, in order, are common in questions and rare enough in references to mislead BM25.
var stopWords = strings.Fields(`a an and are as at be but by can do does for from has have how i in is it its
	me my of on or our should so that the their them there these they this to us was we what which why will with you your`)

// stemmer remembers the stems that it has worked out.
type stemmer map[string]string

// terms turns text into stems. An identifier gives its parts and their joined
// form, so that rate_limit, RateLimit and "rate limit" find each other.
func (s stemmer) terms(text string) []string {
	var terms []string
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isWordRune(r) && r != '_' }) {
		parts := identifierParts(word)
		if len(parts) > 1 {
			parts = append(parts, strings.Join(parts, ""))
		}
		for _, part := range parts {
			part = strings.ToLower(part)
			if _, stop := slices.BinarySearch(stopWords, part); !stop && len(part) <= maxWordBytes {
				terms = append(terms, s.stem(part))
			}
		}
	}
	return terms
}

func (s stemmer) stem(word string) string {
	if s[word] == "" {
		env := snowballstem.NewEnv(word)
		english.Stem(env)
		s[word] = env.Current()
	}
	return s[word]
}

// identifierParts cuts at underscores, at changes of case, and around Han characters, which no spaces divide.
func identifierParts(word string) []string {
	var parts []string
	for piece := range strings.FieldsFuncSeq(word, func(r rune) bool { return r == '_' }) {
		runes, start := []rune(piece), 0
		for i := 1; i < len(runes); i++ {
			if startsPart(runes[i-1], runes[i:]) {
				parts, start = append(parts, string(runes[start:i])), i
			}
		}
		parts = append(parts, string(runes[start:]))
	}
	return parts
}

func startsPart(previous rune, rest []rune) bool {
	if !unicode.IsUpper(rest[0]) {
		return unicode.Is(unicode.Han, previous) || unicode.Is(unicode.Han, rest[0])
	}
	// The S of HTTPServer starts a part, and the L of URLs does not.
	return !unicode.IsUpper(previous) || len(rest) > 2 && unicode.IsLower(rest[1])
}
