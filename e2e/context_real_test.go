//go:build real

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

func TestServerOllamasDefaultContextIsRefused(t *testing.T) {
	server := startOllama(t, 4096)
	for _, model := range []string{"{name: ollama/%s, url: %q}", "{id: %s, url: %q}"} {
		p := newProject(t, fileTasks.with(files{"experiment.yaml": "tasks: [tasks/*]\narms: {control: {}}\nmodel: " + fmt.Sprintf(model, tinyModel, server.url)}))
		refusal := p.run(2).stderr
		require.Contains(t, refusal, "4096")
		require.Contains(t, refusal, "OLLAMA_CONTEXT_LENGTH")
	}
	require.Empty(t, cacheSlotLine.FindAllString(server.process.stderr.String(), -1), "the model was asked")
}

// A rule keeps the conversation growing. Replies are greedy, so a server with room shows which turns fit in a small one.
func TestServerOllamaDropsNoMessageUnnoticed(t *testing.T) {
	const small = 640
	converse := func(contextTokens int) (notebook.Trial, []transcript.Usage) {
		p := newProject(t, files{"tasks/lemon/task.yaml": fileTasks["tasks/lemon/task.yaml"], "experiment.yaml": fmt.Sprintf(`
tasks: [tasks/*]
attempts: 1
budget: {ticket: {turns: 14}}
tools: [bash]
prompt: {system: You work in a shell.}
model: {name: ollama/%s, url: %q, max_tokens: 48, temperature: 0, context_tokens: %d}
arms:
  control: {rules: [{name: more, when: finishing, times: 14, say: %q}]}`,
			tinyModel, startOllama(t, contextTokens).url, contextTokens, strings.Repeat("There is more to do. ", 8)+"Create the file stone")})
		p.run(0)
		trial := p.trials()[0]
		return trial, lists.Map(p.show(trial.ID).Tickets[0].Transcript.Turns, func(turn transcript.Turn) transcript.Usage { return *turn.Usage })
	}
	_, all := converse(roomyContext)
	fitting := lists.Filter(all, func(used transcript.Usage) bool { return used.Input+used.Output <= small })
	require.Less(t, len(fitting), len(all))

	trial, turns := converse(small)
	t.Logf("%d of %d turns fit: %v", len(fitting), len(all), all)
	require.Equal(t, fitting, turns)
	require.Equal(t, transcript.ContextLimit, trial.Outcome)
}
