//go:build real

package retrieval

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

type question struct {
	Ask      string   `yaml:"ask"`
	Relevant []string `yaml:"relevant"`
}

// TestRecallOnRails logs the figures in docs/retrieval.md.
func TestRecallOnRails(t *testing.T) {
	logRecall(t, railsIndex(t, newStore(t), serveEmbeddings(t)))
}

func logRecall(t *testing.T, index *Index) {
	t.Logf("%d passages", index.Len())
	for _, half := range []string{"tuning", "kept"} {
		t.Run(half, func(t *testing.T) {
			questions := readQuestions(t, index, half)
			for _, mode := range index.Modes() {
				ranks := ranksOf(t, index, mode, questions)
				t.Logf("| %s | %s | %s | %s | %s |", mode, show(analysis.RecallAt(1, ranks)),
					show(analysis.RecallAt(5, ranks)), show(analysis.RecallAt(10, ranks)), show(analysis.MRR(ranks)))
				require.Greater(t, analysis.RecallAt(10, ranks).Mean, 0.4, mode)
			}
		})
	}
}

func serveEmbeddings(t *testing.T) (url string) {
	server := exec.CommandContext(t.Context(), "../../scripts/serve-embeddings")
	server.Stderr = os.Stderr
	output, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { require.Error(t, server.Wait(), "it is killed when the test ends") })
	url, err = bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(url)
}

func railsIndex(t *testing.T, store Store, url string) *Index {
	fetch := exec.CommandContext(t.Context(), "../../scripts/test-docs")
	fetch.Stderr = os.Stderr
	dir, err := fetch.Output()
	require.NoError(t, err)
	files, err := store.Store.Import(t.Context(), filetree.Source{Dir: strings.TrimSpace(string(dir)), All: true})
	require.NoError(t, err)
	index, err := store.Open(t.Context(), []Tier{{Files: files}}, embeddingAt(url))
	require.NoError(t, err)
	return index
}

func readQuestions(t *testing.T, index *Index, half string) []question {
	var file struct {
		Questions []question `yaml:"questions"`
	}
	_, err := configfile.Read("testdata/"+half+".yaml", &file)
	require.NoError(t, err)
	var references []string
	for _, q := range file.Questions {
		references = append(references, q.Relevant...)
	}
	_, unmatched := index.Relevant(references)
	require.Empty(t, unmatched)
	return file.Questions
}

func ranksOf(t *testing.T, index *Index, mode Mode, questions []question) []int {
	ranks := make([]int, len(questions))
	for i, q := range questions {
		found, err := index.Search(t.Context(), mode, q.Ask, MaxResults)
		require.NoError(t, err)
		ranks[i] = Rank(found, q.Relevant)
	}
	return ranks
}

func show(score analysis.RankScore) string {
	return fmt.Sprintf("%.2f (%.2f–%.2f)", score.Mean, score.Interval[0], score.Interval[1])
}
