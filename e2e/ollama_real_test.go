//go:build real

package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

type ollama struct {
	realServer
	seen int // the requests that have been counted
}

// startOllama serves tinyModel, which is not loaded until the first request.
func startOllama(t testing.TB, contextTokens int) *ollama {
	program := provided(t, "install-counterpart", "ollama")
	o := &ollama{realServer: newRealServer(t)}
	o.home.env = append(o.home.env, "OLLAMA_HOST="+o.address, "OLLAMA_MODELS="+o.home.path("models"),
		"OLLAMA_NO_CLOUD=1", "OLLAMA_DEBUG=1", "OLLAMA_NUM_PARALLEL=1", fmt.Sprint("OLLAMA_CONTEXT_LENGTH=", contextTokens))
	o.start("/api/version", program, "serve")
	o.home.launch(program, "create", tinyModel, "--file", "Modelfile").exits(0)
	return o
}

var cacheSlotLine = regexp.MustCompile(`msg="loading cache slot" id=0 cache=(\d+) prompt=(\d+) `)

// requireCounted compares tokens with what Ollama's model runner has logged since the last call.
// Each request logs the length of its prompt, and of what the request before it left in the cache:
// that one's prompt, and all of its reply but the last token.
func (o *ollama) requireCounted(t testing.TB, got transcript.Usage) {
	t.Helper()
	// One more request, whose prompt is one token long, shows what the last one left.
	_, err := o.send(http.MethodPost, "/api/generate", fmt.Sprintf(`{"model": %q, "prompt": "a", "raw": true, "options": {"num_predict": 1}}`, tinyModel))
	require.NoError(t, err)
	var lines [][]string
	o.process.until("Ollama to log that request", func() bool {
		lines = cacheSlotLine.FindAllStringSubmatch(o.process.stderr.String(), -1)[o.seen:]
		return len(lines) > 0 && lines[len(lines)-1][2] == "1"
	})
	o.seen += len(lines)

	var input, output int
	for i, next := range lines[1:] {
		prompt := number(t, lines[i][2])
		input += prompt
		output += number(t, next[1]) - prompt + 1
	}
	t.Logf("Ollama logged %d requests, %d input tokens and %d output tokens", len(lines)-1, input, output)
	require.Equal(t, transcript.Usage{Input: input, Output: output}, got)
}

func TestServerOllamaRunsAnAB(t *testing.T) {
	server := startOllama(t, roomyContext)
	server.requireCounted(t, runAB(t, server.url))
}

func TestServerOllamaInEveryProtocol(t *testing.T) {
	server := startOllama(t, roomyContext)
	inEveryProtocol(t, server.url, server.requireCounted)
}
