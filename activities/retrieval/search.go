package retrieval

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sort"

	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// Mode is a way to search.
type Mode string

// The modes.
const (
	Lexical Mode = "lexical"
	Dense   Mode = "dense"
	Hybrid  Mode = "hybrid"
)

const (
	// MaxResults is how deep each ranking goes, and the most that a search returns.
	MaxResults = 100
	// rankOffset is reciprocal rank fusion's constant: the higher, the less the first places stand out.
	rankOffset = 10
	// denseWeight is how much the dense ranking counts beside the lexical one.
	denseWeight = 2
)

// Modes lists the modes that the index offers. The last is the one to use by default.
func (x *Index) Modes() []Mode {
	if x.dense == nil {
		return []Mode{Lexical}
	}
	return []Mode{Lexical, Dense, Hybrid}
}

// Search returns at most k passages, best first. The query is plain text of any length.
func (x *Index) Search(ctx context.Context, mode Mode, query string, k int) ([]Passage, error) {
	if !slices.Contains(x.Modes(), mode) {
		return nil, badinput.Errorf("cannot search in mode %q; use %s, or %s or %s with an embedding model", mode, Lexical, Dense, Hybrid)
	}
	var rankings []ranking
	if mode != Dense {
		rankings = append(rankings, ranking{best(x.lexicon.scores(query, x.Len())), 1})
	}
	if mode != Lexical {
		scores, err := x.dense.scores(ctx, query)
		if err != nil {
			return nil, err
		}
		rankings = append(rankings, ranking{best(scores), denseWeight})
	}
	return x.fuse(rankings, k), nil
}

type ranking struct {
	passages []int
	weight   float64
}

// best lists the passages with the highest scores above zero. Ties go to the earlier.
func best(scores []float32) []int {
	top := make([]int, 0, MaxResults+1)
	var threshold float32
	for passage, score := range scores {
		if score <= threshold {
			continue
		}
		top = slices.Insert(top, sort.Search(len(top), func(i int) bool { return scores[top[i]] < score }), passage)
		if len(top) >= MaxResults {
			top = top[:MaxResults]
			threshold = scores[top[MaxResults-1]]
		}
	}
	return top
}

// fuse scores by reciprocal rank, so a tier's weight means the same in every mode and for every model.
func (x *Index) fuse(rankings []ranking, k int) []Passage {
	scores := map[int]float64{}
	for _, r := range rankings {
		for rank, passage := range r.passages {
			scores[passage] += r.weight * x.weights[passage] / float64(rankOffset+rank+1)
		}
	}
	order := slices.SortedFunc(maps.Keys(scores), func(a, b int) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b))
	})
	found := make([]Passage, max(0, min(k, len(order), MaxResults)))
	for i := range found {
		found[i] = x.passages[order[i]]
	}
	return found
}
