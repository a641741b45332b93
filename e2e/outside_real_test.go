//go:build real

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/agents"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// realAgent is one of the programs that scripts/install-agents installs, on one of its protocols.
type realAgent struct{ name, api, model string }

func eachRealAgent(t *testing.T, everyProtocol bool, test func(*testing.T, realAgent)) {
	for _, name := range agents.Names() {
		adapter, _ := agents.Named(name)
		for i, api := range adapter.APIs() {
			if i == 0 || everyProtocol {
				t.Run(name+"/"+api, func(t *testing.T) {
					t.Parallel()
					test(t, realAgent{name: name, api: api, model: "stand-in"})
				})
			}
		}
	}
}

// project names the program by its path, so that no other copy on the machine is run.
func (a realAgent) project(t *testing.T, settings string) *project {
	t.Helper()
	adapter, _ := agents.Named(a.name)
	p := newProject(t, twoTickets.with(files{"experiment.yaml": fmt.Sprintf(`
tasks: [tasks/*]
attempts: 1
agent: {name: %s, path: %q}
model: {api: %s, url: "{{url}}", id: %s, key_env: E2E_KEY, price: {input: 0, output: 1000}}
arms: {control: {}}
%s`, a.name, installed(t, adapter.Program), a.api, a.model, settings)}))
	node, err := filepath.EvalSymlinks(installed(t, "node"))
	require.NoError(t, err)
	p.env = append(p.env, "PATH="+filepath.Dir(node)+":"+os.Getenv("PATH"))
	return p
}

func installed(t *testing.T, name string) string {
	t.Helper()
	program, err := filepath.Abs(filepath.Join("..", ".tools", "agents", "bin", name))
	require.NoError(t, err)
	require.FileExists(t, program, "run scripts/install-agents")
	return program
}

func TestRealAgentPassesCheck(t *testing.T) {
	eachRealAgent(t, false, func(t *testing.T, agent realAgent) {
		p := agent.project(t, "")
		require.Regexp(t, agent.name+` \d+\.\d+\.\d+ writes a file`, p.nightlab("check", "experiment.yaml").exits(0).stdout)
	})
}

func TestRealAgentFinishes(t *testing.T) {
	eachRealAgent(t, true, finishes)
}

// With one of its own models, Codex offers its tools in another form.
func TestRealCodexFinishesWithItsOwnModel(t *testing.T) {
	finishes(t, realAgent{name: "codex", api: "openai-responses", model: "gpt-6.3-astra"})
}

func finishes(t *testing.T, agent realAgent) {
	p := agent.project(t, `
prompt: {system: 'Say "{{ little }}".', append: After.}
notes: NOTES.md`)
	// No file that the agent keeps may hold the first ticket.
	p.edit("model.yaml", "echo 2 >> two", `"grep -rl 'Ticket on[e]' ~ /tmp . >> two; echo 2 >> two"`)
	p.run(0)

	shown := p.show(onlyTrial)
	require.Equal(t, transcript.Finished, shown.Result.Outcome)
	require.Equal(t, 1.0, *shown.Result.Score, shown.Tickets[len(shown.Tickets)-1].Diff)
	require.Regexp(t, `^`+agent.name+` \d+\.\d+\.\d+$`, shown.Result.Agent)
	require.Equal(t, 2, *shown.Result.Edits)
	require.Len(t, shown.Result.Delivered, 3)
	for _, ticket := range shown.Tickets {
		require.Equal(t, 1, strings.Count(ticket.Diff, "+++ "), ticket.Diff)
		require.Equal(t, 0, *ticket.Transcript.Program.ExitCode)
	}
	calls := p.model.requests()
	require.True(t, slices.ContainsFunc(calls, func(call request) bool { return call.says(firstTicket) }), "the prompt arrives as written")
	require.False(t, slices.ContainsFunc(calls, func(call request) bool { return call.says("Ticket one") && call.says("Ticket two") }))
}

func (r request) says(text string) bool {
	quoted, _ := json.Marshal(text)
	body := strings.NewReplacer(`\u00fc`, "ü", `\u00ef`, "ï").Replace(r.body)
	return strings.Contains(body, strings.TrimSuffix(strings.TrimPrefix(string(quoted), `"`), `"`))
}

// opencode's cap becomes a quarter of the context, which shows that it has read its sizes. For pi, see the next test.
func TestRealAgentIsToldItsModelsSizes(t *testing.T) {
	eachRealAgent(t, false, func(t *testing.T, agent realAgent) {
		p := agent.project(t, "")
		p.edit("experiment.yaml", "key_env:", "context_tokens: 120000, key_env:")
		p.run(0)
		require.Equal(t, 1.0, *p.trials()[0].Score)
		if agent.name == "opencode" {
			require.EqualValues(t, 30000, gjson.Get(p.model.requests()[0].body, "max_tokens").Int())
		}
	})
}

const thinksAndLists = `{"type":"message_start","message":{"id":"m","role":"assistant","model":"claude-sonnet-5-5","content":[],"usage":{"input_tokens":9}}}
{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}
{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"Look first."}}
{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"signed"}}
{"type":"content_block_stop","index":0}
{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a","name":"bash","input":{}}}
{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"command\":\"ls\"}"}}
{"type":"content_block_stop","index":1}
{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":9}}
{"type":"message_stop"}
`

// pi has settings of its own for the provider named anthropic, and here it is named nightlab.
func TestRealPiCachesAndThinksOnAnthropic(t *testing.T) {
	p := realAgent{name: "pi", api: "anthropic", model: "stand-in"}.project(t, "")
	p.edit("experiment.yaml", "id: stand-in", "name: anthropic/claude-sonnet-5-5#high")
	p.model.intercept(func(call request, w http.ResponseWriter, _ *http.Request) bool {
		if call.number > 0 {
			return false
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for event := range strings.Lines(thinksAndLists) {
			_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n", gjson.Get(event, "type").Str, event)
		}
		return true
	})
	p.run(0)
	require.Equal(t, "signed", gjson.Get(p.model.requests()[1].body, `messages.#(role=="assistant").content.0.signature`).Str, "thinking goes back")
	for _, call := range p.model.requests() {
		sent := gjson.Parse(call.body)
		require.EqualValues(t, 128000, sent.Get("max_tokens").Int())
		require.Equal(t, "adaptive", sent.Get("thinking.type").Str)
		require.Equal(t, "high", sent.Get("output_config.effort").Str)
		require.Contains(t, sent.Get("system").Raw, "cache_control")
		require.Contains(t, sent.Get("messages.@reverse.0").Raw, "cache_control")
	}
}

func TestRealAgentIsNudgedAndStopped(t *testing.T) {
	eachRealAgent(t, true, func(t *testing.T, agent realAgent) {
		p := agent.project(t, `
rules:
  - {name: nudge, when: calls >= 2 && edits == 0, say: Make the edit now.}
  - {name: looping, when: calls >= 5 && duplicate_rate > 0.5, stop: true}`)
		p.write(files{"model.yaml": `
behaviours:
  - when: {ticket: Ticket one, message: Make the edit now.}
    steps: [bash: echo 1 >> one, {bash: ls, repeat: forever}]
  - when: {ticket: Ticket two, message: Make the edit now.}
    steps: [bash: echo 2 >> two, {bash: ls, repeat: forever}]
  - steps: [{bash: ls, repeat: forever}]`})
		p.run(0)

		trial := p.trials()[0]
		require.Equal(t, transcript.Stopped, trial.Outcome)
		require.Equal(t, 1.0, *trial.Score)
		require.Equal(t, []string{"looping", "nudge"}, trial.RulesFired)
		require.Equal(t, []string{transcript.RuleChange("nudge")}, trial.Delivered)
		require.Equal(t, 10, *trial.Calls)
	})
}

func TestRealAgentResumesAfterAKill(t *testing.T) {
	eachRealAgent(t, false, func(t *testing.T, agent realAgent) {
		p := agent.project(t, "")
		killInSecondTicket(p)
		before := p.model.count()
		p.run(0)

		shown := p.show(onlyTrial)
		require.Equal(t, 1.0, *shown.Result.Score)
		require.Equal(t, 1, shown.Result.LostRequests)
		require.False(t, slices.ContainsFunc(p.model.requests()[before:], func(call request) bool { return call.says("Ticket one") }))
		var kept float64
		for _, turn := range slices.Concat(shown.Tickets[0].Transcript.Turns, shown.Tickets[1].Transcript.Turns) {
			kept += *turn.Cost
		}
		require.InDelta(t, kept, *shown.Result.Cost, 1e-9)
		require.Positive(t, shown.Result.Discarded.Cost, "the turn before the kill is paid for")
	})
}

func TestRealAgentIsLentToAContainer(t *testing.T) {
	image := os.Getenv("NIGHTLAB_TEST_IMAGE")
	require.NotEmpty(t, image, "run this through scripts/with-docker")
	p := withTinyAgent(t, `
agent: {command: [./tiny, "{{prompt}}"], forget: [.tiny-session, ~/.tiny]}
arms: {control: {}}`)
	p.env = append(p.env, "DOCKER_HOST="+os.Getenv("DOCKER_HOST"), "NIGHTLAB_RELAY_IMAGE="+os.Getenv("NIGHTLAB_RELAY_IMAGE"))
	p.edit("experiment.yaml", "read_only: [\""+p.gates+"\"]", "")
	p.edit("tasks/pair/task.yaml", "tickets:", "image: "+image+"\ntickets:")
	p.edit("model.yaml", "echo 2 >> two", `"ls -A $NIGHTLAB_AGENT_DIR | grep -vx tiny >> two; echo 2 >> two"`)
	killInSecondTicket(p)
	p.run(0)
	trial := p.trials()[0]
	require.Equal(t, "docker", trial.Sandbox)
	require.Equal(t, 1.0, *trial.Score)
	require.Equal(t, 2, *trial.Edits)
}
