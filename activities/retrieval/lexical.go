package retrieval

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	_ "modernc.org/sqlite" // for FTS5's BM25
)

// maxQueryBytes is how much of a query lexical search reads.
const maxQueryBytes = 64 << 10

// lexicon holds each term's BM25 score in each passage that has it. A query's
// score is the sum of its terms', so SQLite does its work once, at indexing,
// and a query never reaches a query language.
type lexicon map[string]postings

type postings struct {
	Passages []int32
	Scores   []float32
}

func (l lexicon) scores(query string, passages int) []float32 {
	scores := make([]float32, passages)
	seen := map[string]bool{}
	for _, term := range (stemmer{}).terms(clip(query, maxQueryBytes)) {
		if seen[term] {
			continue
		}
		seen[term] = true
		found := l[term]
		for i, passage := range found.Passages {
			scores[passage] += found.Scores[i]
		}
	}
	return scores
}

func buildLexicon(ctx context.Context, passages []Passage) (_ lexicon, err error) {
	db, err := sql.Open("sqlite", ":memory:")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, tx.Rollback()) }()
	words, err := fillTable(tx, passages)
	if err != nil {
		return nil, err
	}
	// A term counts double in a title. FTS5 negates its scores.
	search, err := tx.Prepare(`SELECT rowid, -bm25(passages, 2, 1) FROM passages WHERE passages MATCH ?`)
	if err != nil {
		return nil, err
	}
	for term := range words {
		if words[term], err = scoreTerm(search, term); err != nil {
			return nil, err
		}
	}
	return words, nil
}

// fillTable returns the passages' terms, yet to be scored.
func fillTable(tx *sql.Tx, passages []Passage) (lexicon, error) {
	if _, err := tx.Exec(`CREATE VIRTUAL TABLE passages USING fts5(title, body, content='', tokenize='ascii')`); err != nil {
		return nil, err
	}
	insert, err := tx.Prepare(`INSERT INTO passages(rowid, title, body) VALUES (?, ?, ?)`)
	if err != nil {
		return nil, err
	}
	words, stems := lexicon{}, stemmer{}
	column := func(text string) string {
		terms := stems.terms(text)
		for _, term := range terms {
			words[term] = postings{}
		}
		return strings.Join(terms, " ")
	}
	for i, passage := range passages {
		if _, err := insert.Exec(i, column(passage.Title()), column(passage.Text)); err != nil {
			return nil, err
		}
	}
	return words, nil
}

func scoreTerm(search *sql.Stmt, term string) (found postings, err error) {
	rows, err := search.Query(`"` + term + `"`) // a term holds only letters and digits
	if err != nil {
		return found, err
	}
	defer func() { err = errors.Join(err, rows.Close()) }()
	for rows.Next() {
		var passage int64
		var score float64
		if err := rows.Scan(&passage, &score); err != nil {
			return found, err
		}
		found.Passages = append(found.Passages, int32(passage))
		found.Scores = append(found.Scores, float32(score))
	}
	return found, rows.Err()
}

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
