//go:build real

package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

type llama struct {
	realServer
	seen map[string]int // each counter, as it was last read
}

// withLessons is the flag that makes tinyModel call tools. The model's own template has none.
var withLessons = []string{"--chat-template-file", "chat.jinja"}

func startLlama(t testing.TB, contextTokens int, flags ...string) *llama {
	l := &llama{newRealServer(t), map[string]int{}}
	l.start("/health", provided(t, "install-counterpart", "llama.cpp"), append([]string{
		"--model", "model.gguf", "--alias", tinyModel, "--host", "127.0.0.1", "--port", l.port(), "--offline",
		"--threads", "1", "--ctx-size", strconv.Itoa(contextTokens), "--parallel", "1", "--jinja", "--metrics",
	}, flags...)...)
	return l
}

// growth is what a counter has gained since it was last read.
func (l *llama) growth(t testing.TB, name string) int {
	metrics, err := l.send(http.MethodGet, "/metrics", "")
	require.NoError(t, err)
	match := regexp.MustCompile(`(?m)^llamacpp:` + name + ` (\d+)$`).FindStringSubmatch(metrics)
	require.NotNil(t, match, metrics)
	before := l.seen[name]
	l.seen[name] = number(t, match[1])
	return l.seen[name] - before
}

// requireCounted compares tokens with the growth of the server's metrics, which leave out those from its cache.
func (l *llama) requireCounted(t testing.TB, got transcript.Usage) {
	t.Helper()
	t.Logf("%d input tokens, %d of them cached, and %d output tokens", got.Input, got.CacheRead, got.Output)
	require.Equal(t, l.growth(t, "prompt_tokens_total"), got.Input-got.CacheRead)
	require.Equal(t, l.growth(t, "tokens_predicted_total"), got.Output)
}

func TestServerLlamaCppRunsAnAB(t *testing.T) {
	server := startLlama(t, roomyContext, withLessons...)
	server.requireCounted(t, runAB(t, server.url))
}

func TestServerLlamaCppInEveryProtocol(t *testing.T) {
	server := startLlama(t, roomyContext, withLessons...)
	inEveryProtocol(t, server.url, server.requireCounted)
}

// With its own template the model cannot work a ticket, so a grammar holds it to the replies
// that are wanted. Templates, parsing, token counts and errors are the server's own.
func TestServerLlamaCppTakesTextCallsAndTrims(t *testing.T) {
	p := newProject(t, files{"tasks/count/task.yaml": "tickets: [{prompt: Count to 30 in a file., checks: [{name: made, run: grep -qx 30 made}]}]"})
	server := startLlama(t, 512)
	p.write(files{"experiment.yaml": fmt.Sprintf(`
name: llama
tasks: [tasks/*]
attempts: 1
concurrency: 1
budget: {ticket: {turns: 5}}
tools: [bash]
model: {url: %s, id: test, max_tokens: 48, temperature: 0, context_tokens: 512}
arms:
  control: {}
  text:
    model:
      calls: text
      extra: {grammar: 'root ::= "<function=bash><parameter=command>seq 30 | tee made</parameter></function>"'}
  trim: {extends: text, context: trim}
`, server.url)})
	t.Log(p.run(0).stdout)
	all := p.trials()
	native, text, trim := all[0], all[1], all[2]
	require.NotNil(t, native.Score)
	require.Equal(t, []transcript.Outcome{transcript.ContextLimit, transcript.TurnLimit}, []transcript.Outcome{text.Outcome, trim.Outcome})
	require.Equal(t, []float64{1, 1}, []float64{*text.Score, *trim.Score})
	require.Positive(t, trim.ContextTrims)
	require.False(t, trim.SilentTruncation)
	server.requireCounted(t, all.usage())
}
