package retrieval

import (
	"context"
	"database/sql"
	"errors"
	"strings"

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
