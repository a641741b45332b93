// Package retrieval splits documentation into passages and searches them.
package retrieval

import (
	"cmp"
	"context"
	"path/filepath"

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

// Library opens indexes. Goroutines and processes may share its folder.
type Library struct {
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
func (l Library) Open(ctx context.Context, tiers []Tier, embedding *Embedding) (*Index, error) {
	folders := make([]Tier, len(tiers))
	for i, tier := range tiers {
		folders[i] = Tier{Name: tier.Name, Files: tier.Files} // a new weight needs no new index
	}
	stored, err := cached(ctx, filepath.Join(l.Dir, indexFormat+digest.Of(folders)), func() (storedIndex, error) {
		passages, err := readCorpus(ctx, l.Store, folders)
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
		index.dense = &dense{library: l, embedding: *embedding}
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
