package retrieval

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

func newStore(t testing.TB) Store {
	store, err := filetree.Open(t.TempDir())
	require.NoError(t, err)
	return Store{Dir: t.TempDir(), Store: store, Gateway: gateway.New(zap.NewNop())}
}

func embeddingAt(url string) *Embedding {
	return &Embedding{Model: experiments.Model{API: experiments.OpenAIChat, URL: url, ID: "small"}}
}

// fakeEmbedding serves the vectors that embed makes.
func fakeEmbedding(t testing.TB, embed func(text string) []float32) *Embedding {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		require.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		var data []map[string]any
		for i, text := range request.Input {
			data = append(data, map[string]any{"index": i, "embedding": embed(text)})
		}
		require.NoError(t, json.NewEncoder(w).Encode(map[string]any{"data": data}))
	}))
	t.Cleanup(server.Close)
	return embeddingAt(server.URL)
}

func tierOf(t testing.TB, l Store, name, text string) []Tier {
	files, err := l.Store.ImportFile(name, []byte(text), false)
	require.NoError(t, err)
	return []Tier{{Files: files}}
}

func open(t testing.TB, l Store, tiers []Tier, embedding *Embedding) *Index {
	index, err := l.Open(t.Context(), tiers, embedding)
	require.NoError(t, err)
	return index
}

func ids(passages []Passage) (all []string) {
	for _, p := range passages {
		all = append(all, p.ID)
	}
	return all
}

func find(t testing.TB, index *Index, mode Mode, query string) []string {
	found, err := index.Search(t.Context(), mode, query, 5)
	require.NoError(t, err)
	return ids(found)
}

func TestSpellingsOfAnIdentifierFindEachOther(t *testing.T) {
	l := newStore(t)
	index := open(t, l, tierOf(t, l, "a.md", "# A\nrate_limit\n# B\nRateLimit\n# C\nrate limits\n# D\nHTTPServer\n# E\n请求限流配置"), nil)
	for _, query := range []string{"rate_limit", "RateLimit", "rate limit", `"rate" NOT (limit* OR ^x:`, "RATE_LIMIT"} {
		require.ElementsMatch(t, []string{"a.md#a", "a.md#b", "a.md#c"}, find(t, index, Lexical, query), query)
	}
	require.Equal(t, []string{"a.md#d"}, find(t, index, Lexical, "http server"))
	require.Equal(t, []string{"a.md#e"}, find(t, index, Lexical, "限流"))
	require.Empty(t, find(t, index, Lexical, "\x00\xff'\"; --"))
	_, err := index.Search(t.Context(), Dense, "rate", 5)
	require.True(t, badinput.Is(err))
}

func TestHybridPrefersWhatBothRankingsFind(t *testing.T) {
	l := newStore(t)
	vectors := map[string][]float32{
		"d: Words\ncat cat": {0, 1}, "d: Both\ncat dog": {9, 3}, "d: Sense\nkitten": {1, 0}, "q: cat": {2, 0},
	}
	embedding := fakeEmbedding(t, func(text string) []float32 { return vectors[text] })
	embedding.QueryPrefix, embedding.DocumentPrefix = "q: ", "d: "
	index := open(t, l, tierOf(t, l, "a.md", "# Words\ncat cat\n# Both\ncat dog\n# Sense\nkitten"), embedding)
	require.Equal(t, []string{"a.md#words", "a.md#both"}, find(t, index, Lexical, "cat"))
	require.Equal(t, []string{"a.md#sense", "a.md#both"}, find(t, index, Dense, "cat"))
	require.Equal(t, []string{"a.md#both", "a.md#sense", "a.md#words"}, find(t, index, Hybrid, "cat"))
	require.Empty(t, find(t, index, Hybrid, " \n"))

	vectors["q: dog"] = []float32{1, 2, 3}
	_, err := index.Search(t.Context(), Dense, "dog", 5)
	require.ErrorContains(t, err, "vectors of 2 numbers and of 3")
}

func TestAHeavierTierComesFirst(t *testing.T) {
	l := newStore(t)
	files := tierOf(t, l, "a.md", "cats")[0].Files
	tiers := []Tier{{Name: "api", Files: files}, {Name: "guides", Files: files}}
	require.Equal(t, []string{"api/a.md#", "guides/a.md#"}, find(t, open(t, l, tiers, nil), Lexical, "cat"))
	tiers[1].Weight = 2
	require.Equal(t, []string{"guides/a.md#", "api/a.md#"}, find(t, open(t, l, tiers, nil), Lexical, "cat"))
}

func TestBuildersShareTheirWorkAndRepairTheCache(t *testing.T) {
	l := newStore(t)
	var embedded atomic.Int32
	embedding := fakeEmbedding(t, func(string) []float32 { return []float32{float32(embedded.Add(1))} })
	tiers := tierOf(t, l, "a.md", strings.Repeat("# A\ncat\n", vectorsPerFile+1))
	var builders errgroup.Group
	for range 4 {
		builders.Go(func() error {
			_, err := l.Open(t.Context(), tiers, embedding)
			return err
		})
	}
	require.NoError(t, builders.Wait())
	require.EqualValues(t, vectorsPerFile+1, embedded.Load())

	stored, err := filepath.Glob(filepath.Join(l.Dir, indexFormat+"*"))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(stored[0], 100))
	require.Len(t, find(t, open(t, l, tiers, embedding), Lexical, "cat"), 5)
	require.EqualValues(t, vectorsPerFile+1, embedded.Load())
}

func TestUnusableCorporaAreRefused(t *testing.T) {
	l := newStore(t)
	for text, want := range map[string]string{
		"ELF\x00words":                      "nothing to search",
		strings.Repeat("a", MaxFileBytes+1): `"file" is over 16 MiB`,
	} {
		_, err := l.Open(t.Context(), tierOf(t, l, "file", text), nil)
		require.ErrorContains(t, err, want)
		require.True(t, badinput.Is(err))
	}
}

func TestReferences(t *testing.T) {
	l := newStore(t)
	tiers := tierOf(t, l, "api.md", "intro\n# Rate limits\na\n## Setup\nb\n# Other\n## Setup\nc")
	tiers[0].Name = "docs"
	index := open(t, l, tiers, nil)
	for reference, want := range map[string]string{
		"./docs/api.md": "intro a b c", "api.md": "intro a b c", "pi.md": "", "api.md#": "intro", "api.md#rate": "", "": "",
		"api.md#Rate limits": "a b", "api.md#rate-limits": "a b", "api.md#setup": "b c", "api.md#setup~2": "c",
	} {
		passages, unmatched := index.Relevant([]string{reference, reference})
		var texts []string
		for _, p := range passages {
			texts = append(texts, p.Text)
		}
		require.Equal(t, want, strings.Join(texts, " "), reference)
		require.Equal(t, want == "", len(unmatched) > 0, reference)
	}
	require.Equal(t, 4, Rank(index.passages, []string{"x.md", "api.md#other"}))
	require.Zero(t, Rank(index.passages, []string{"x.md"}))
}

func TestBestAgreesWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scores := rapid.SliceOfN(rapid.SampledFrom([]float32{-1, 0, 1, 2, 3}), 150, 400).Draw(t, "scores")
		want := []int{}
		for _, level := range []float32{3, 2, 1} {
			for i, score := range scores {
				if score == level && len(want) < MaxResults {
					want = append(want, i)
				}
			}
		}
		require.Equal(t, want, best(scores))
	})
}

func TestSketchesListTheNearest(t *testing.T) {
	s := newSketches([][]float32{{5, 5, 5}, {7, 7, 7}, {7, 7, 5}, {5, 5, 7}})
	require.Equal(t, []int{1}, s.nearest([]float32{8, 8, 8}, 1))
	require.Equal(t, []int{1, 2}, s.nearest([]float32{8, 8, 8}, 2))
	require.Len(t, s.nearest([]float32{8, 8, 8}, shortlist), 4)
}

// BenchmarkSearch uses 50,000 passages of 80 words with the frequencies of natural text, and vectors of 384 numbers.
func BenchmarkSearch(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(random, 1.1, 5, 30_000)
	prose := func(words int) string {
		var text strings.Builder
		for range words {
			fmt.Fprintf(&text, "w%x ", zipf.Uint64())
		}
		return text.String()
	}
	l := newStore(b)
	var tiers []Tier
	for range 5 {
		var text strings.Builder
		for range 10_000 {
			fmt.Fprintf(&text, "# %s\n%s\n", prose(3), prose(80))
		}
		tiers = append(tiers, tierOf(b, l, "a.md", text.String())...)
	}
	index := open(b, l, tiers, fakeEmbedding(b, func(string) []float32 {
		v := make([]float32, 384)
		for i := range v {
			v[i] = float32(random.IntN(9) - 4)
		}
		return v
	}))
	for _, words := range []int{15, 1000} {
		query := prose(words)
		find(b, index, Dense, query) // so that its vector is in the cache
		for _, mode := range index.Modes() {
			b.Run(fmt.Sprintf("%s/%d-words", mode, words), func(b *testing.B) {
				for b.Loop() {
					find(b, index, mode, query)
				}
			})
		}
	}
}
