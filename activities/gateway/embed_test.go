package gateway

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// vectorsBackwards answers with the vectors [0] to [n-1], last first.
func vectorsBackwards(n int) http.HandlerFunc {
	var items []string
	for i := n - 1; i >= 0; i-- {
		items = append(items, `{"index":`+strconv.Itoa(i)+`,"embedding":[`+strconv.Itoa(i)+`]}`)
	}
	return status(200, `{"data":[`+strings.Join(items, ",")+`]}`)
}

func TestEmbedBatchesAndRetries(t *testing.T) {
	r := newRig(t, status(429, "busy"), status(200, `{"data":[{"ind`), vectorsBackwards(embedBatch),
		func(w http.ResponseWriter, request *http.Request) {
			require.Equal(t, "/v1/embeddings", request.URL.Path)
			require.Equal(t, "Bearer "+plantedKey, request.Header.Get("Authorization"))
			vectorsBackwards(1)(w, request)
		})
	vectors, err := r.gateway.Embed(t.Context(), r.config.Model, slices.Repeat([]string{"a"}, embedBatch+1))
	require.NoError(t, err)
	require.Equal(t, [][]float32{{30}, {31}, {0}}, vectors[30:])
	require.JSONEq(t, `{"model":"m","input":["a"]}`, r.requests()[3])
}

func TestEmbedSaysWhatWentWrong(t *testing.T) {
	for want, answer := range map[string]http.HandlerFunc{
		"put a valid key in PLANTED_KEY": status(401, "bad key "+plantedKey),
		"the server offers embeddings":   status(501, "start it with --embeddings"),
		"not 2 vectors":                  vectorsBackwards(1),
		"is an embedding model":          status(200, `{"data":[{"embedding":[1]},{"embedding":[2]}]}`),
		"outlasts the patience":          status(503, "down"),
	} {
		r := newRig(t, answer)
		r.config.Model.Patience = 20 * time.Millisecond
		_, err := r.gateway.Embed(t.Context(), r.config.Model, []string{"a", "b"})
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), plantedKey)
	}
}
