//go:build real

package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// llama is the address of a llama.cpp server that the test started.
type llama string

func startLlama(p *project, contextTokens int) llama {
	model := os.Getenv("NIGHTLAB_TEST_MODEL")
	require.NotEmpty(p.t, model, "set NIGHTLAB_TEST_MODEL to the path that scripts/test-model prints")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(p.t, err)
	address := free.Addr().String()
	require.NoError(p.t, free.Close())
	server := p.launch("llama-server", "-m", model, "--host", "127.0.0.1", "--port", strings.TrimPrefix(address, "127.0.0.1:"),
		"-t", "1", "-c", strconv.Itoa(contextTokens), "--parallel", "1", "--jinja", "--metrics")
	l := llama("http://" + address)
	server.until("llama-server to load its model", func() bool {
		health, err := l.get("/health")
		return err == nil && strings.Contains(health, `"ok"`)
	})
	return l
}

func (l llama) get(path string) (string, error) {
	response, err := http.Get(string(l) + path)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }() // it has been read
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func (l llama) counter(t testing.TB, name string) int {
	metrics, err := l.get("/metrics")
	require.NoError(t, err)
	match := regexp.MustCompile(`(?m)^llamacpp:` + name + ` (\d+)$`).FindStringSubmatch(metrics)
	require.NotNil(t, match, metrics)
	n, err := strconv.Atoi(match[1])
	require.NoError(t, err)
	return n
}

// The model is too small to work a ticket, so a grammar holds it to the replies
// that are wanted. Templates, parsing, token counts and errors are the server's own.
func TestBuiltInAgentOnLlamaCpp(t *testing.T) {
	p := newProject(t, files{"tasks/count/task.yaml": "tickets: [{prompt: Count to 30 in a file., checks: [{name: made, run: grep -qx 30 made}]}]"})
	server := startLlama(p, 512)
	p.write(files{"experiment.yaml": fmt.Sprintf(`
name: llama
tasks: [tasks/*]
attempts: 1
concurrency: 1
budget: {ticket: {turns: 5}}
tools: [bash]
model: {url: %s/v1, id: test, max_tokens: 48, temperature: 0}
arms:
  control: {}
  text:
    model:
      calls: text
      extra: {grammar: 'root ::= "<function=bash><parameter=command>seq 30 | tee made</parameter></function>"'}
  trim: {extends: text, context: trim}
`, server)})
	t.Log(p.run(0).stdout)
	all := p.trials()
	native, text, trim := all[0], all[1], all[2]
	require.NotNil(t, native.Score)
	require.Equal(t, []transcript.Outcome{transcript.ContextLimit, transcript.TurnLimit}, []transcript.Outcome{text.Outcome, trim.Outcome})
	require.Equal(t, []float64{1, 1}, []float64{*text.Score, *trim.Score})
	require.Positive(t, trim.ContextTrims)
	require.False(t, trim.SilentTruncation)

	var input, cached, output int
	for _, trial := range all {
		input, output = input+*trial.InputTokens, output+*trial.OutputTokens
		for _, turn := range p.show(trial.ID).Tickets[0].Transcript.Turns {
			cached += turn.Usage.CacheRead
		}
	}
	t.Logf("%d input tokens, %d of them cached, and %d output tokens", input, cached, output)
	require.Equal(t, server.counter(t, "prompt_tokens_total"), input-cached)
	require.Equal(t, server.counter(t, "tokens_predicted_total"), output)
}
