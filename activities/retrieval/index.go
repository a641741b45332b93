// Package retrieval splits documentation into passages and searches them.
package retrieval

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// indexFormat is part of an index's name. Raise it when splitting or scoring changes.
const indexFormat = "index-1-"

// Tier is one folder of a corpus.
type Tier struct {
	Name   string // goes before its files' paths, as a folder; may be empty
	Files  filetree.ID
	Weight float64 // multiplies its passages' scores; 0 means 1
}

// Embedding is a model for dense search.
type Embedding struct {
	Model                       experiments.Model
	QueryPrefix, DocumentPrefix string // such as "query: " and "passage: "
}

// Store opens indexes. Goroutines and processes may share its folder.
type Store struct {
	Dir     string // the cache, which is made if need be and is safe to delete
	Store   *filetree.Store
	Gateway *gateway.Gateway // needed only with an Embedding
}

// Index is a corpus in memory, ready to search. It is safe for concurrent use.
type Index struct {
	passages []Passage
	weights  []float64 // by passage
	lexicon  lexicon
	dense    *dense // nil without an Embedding
}

// storedIndex is what the cache holds for one corpus.
type storedIndex struct {
	Passages []Passage
	Lexicon  lexicon
}

// Open loads the index of a corpus, building what the cache lacks.
// With a nil embedding it offers only lexical search.
func (s Store) Open(ctx context.Context, tiers []Tier, embedding *Embedding) (*Index, error) {
	folders := make([]Tier, len(tiers))
	for i, tier := range tiers {
		folders[i] = Tier{Name: tier.Name, Files: tier.Files} // a new weight needs no new index
	}
	stored, err := cached(ctx, filepath.Join(s.Dir, indexFormat+digest.Of(folders)), func() (storedIndex, error) {
		passages, err := readCorpus(ctx, s.Store, folders)
		if err != nil {
			return storedIndex{}, err
		}
		words, err := buildLexicon(ctx, passages)
		return storedIndex{passages, words}, err
	})
	if err != nil {
		return nil, err
	}
	index := &Index{passages: stored.Passages, lexicon: stored.Lexicon, weights: make([]float64, len(stored.Passages))}
	for i, passage := range index.passages {
		index.weights[i] = cmp.Or(tiers[passage.Tier].Weight, 1)
	}
	if embedding != nil {
		index.dense = &dense{store: s, embedding: *embedding}
		if err := index.dense.load(ctx, index.passages); err != nil {
			return nil, err
		}
	}
	return index, nil
}

// Len is the number of passages.
func (x *Index) Len() int { return len(x.passages) }

// Relevant returns the passages that the references name, in the order of the
// references, and the references that name none.
func (x *Index) Relevant(references []string) (passages []Passage, unmatched []string) {
	taken := map[string]bool{}
	for _, text := range references {
		ref, found := parseReference(text), false
		for _, passage := range x.passages {
			if !ref.names(passage) {
				continue
			}
			found = true
			if !taken[passage.ID] {
				taken[passage.ID] = true
				passages = append(passages, passage)
			}
		}
		if !found {
			unmatched = append(unmatched, text)
		}
	}
	return passages, unmatched
}

const lockPoll = 50 * time.Millisecond

// cached returns the value stored at path, building it if it is absent or unreadable.
// Of several callers one builds, and a killed one leaves neither a lock nor half a value.
func cached[T any](ctx context.Context, path string, build func() (T, error)) (value T, err error) {
	if stored, err := load[T](path); err == nil {
		return stored, nil
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return value, err
	}
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return value, err
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	if stored, err := load[T](path); err == nil {
		return stored, nil
	}
	if value, err = build(); err != nil {
		return value, err
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(value); err != nil {
		return value, err
	}
	return value, renameio.WriteFile(path, encoded.Bytes(), 0o600, renameio.WithTempDir(dir))
}

func load[T any](path string) (value T, err error) {
	encoded, err := os.ReadFile(path)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&value)
	}
	return value, err
}
