//go:build real

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/trialview"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// sdkReply is a line that testdata/sdk-agent prints.
type sdkReply struct {
	Ending, Text         string
	Calls, Input, Output int
}

// runSDKs runs an arm for each protocol, streamed and whole. In each, the SDK must have read the
// replies that nightlab stored, and then those that it made up.
func runSDKs(t *testing.T, p *project, url, settings, checking string, test func(*testing.T, trialview.Trial), madeUp ...string) {
	python := provided(t, "install-counterpart", "sdks")
	agent, err := filepath.Abs("testdata/sdk-agent/agent.py")
	require.NoError(t, err)
	settings += fmt.Sprintf("\ntasks: [tasks/*]\nattempts: 1\nsandbox: {read_only: [%q]}\narms:\n", filepath.Dir(agent))
	modes := []string{"streamed", "whole"}
	for _, protocol := range protocols {
		for _, mode := range modes {
			settings += fmt.Sprintf(`  %[1]s-%[2]s: {agent: {command: [%[3]q, %[4]q, %[1]s, %[2]s, %[5]s, "{{prompt}}"]}, model: %[6]s}`+"\n",
				protocol.api, mode, python, agent, checking, tinyModelAt(protocol.api, url))
		}
	}
	p.write(lemonTask.with(files{"experiment.yaml": settings}))
	p.run(0)

	for _, protocol := range protocols {
		for _, mode := range modes {
			arm := protocol.api + "-" + mode
			shown := p.show("experiment/lemon/" + arm + "/1")
			t.Run(arm, func(t *testing.T) {
				stored := shown.Tickets[0].Transcript
				require.NotNil(t, stored.Program.ExitCode, "the program was ended before it could exit")
				require.Zero(t, *stored.Program.ExitCode, stored.Program.Output)
				var want []sdkReply
				for _, turn := range stored.Turns {
					reply := sdkReply{protocol.done, turn.Text, len(turn.Calls), turn.Usage.Input, turn.Usage.Output}
					if reply.Calls > 0 {
						reply.Ending = protocol.calling
					}
					want = append(want, reply)
				}
				for _, text := range madeUp {
					want = append(want, sdkReply{Ending: protocol.done, Text: text})
				}
				require.Equal(t, want, sdkReplies(t, stored.Program.Output))
				require.Equal(t, 1.0, *shown.Result.Score)
				test(t, shown)
			})
		}
	}
}

// sdkReplies fails on any other line, such as an SDK's warning.
func sdkReplies(t *testing.T, output string) (replies []sdkReply) {
	for line := range strings.Lines(output) {
		var reply sdkReply
		require.NoError(t, json.Unmarshal([]byte(line), &reply), output)
		replies = append(replies, reply)
	}
	return replies
}

// bothCheckings runs a test with the SDKs as they come, and as strict as they can be.
func bothCheckings(t *testing.T, test func(t *testing.T, checking string)) {
	for _, checking := range []string{"lenient", "strict"} {
		t.Run(checking, func(t *testing.T) { test(t, checking) })
	}
}

// The last reply is slow, so that keep-alives come before it.
func TestServerSDKsFinish(t *testing.T) {
	bothCheckings(t, func(t *testing.T, checking string) {
		p := newProject(t, files{"model.yaml": `
behaviours:
  - when: {message: Take your time.}
    delay: 11s
    steps: [say: "Fertig: \"lemon\" ✓"]
  - steps: [{say: Making it., bash: touch lemon; echo made}]`})
		runSDKs(t, p, p.model.url, "concurrency: 6\nrules: [{when: turn == 1, say: Take your time.}]", checking, func(t *testing.T, shown trialview.Trial) {
			turns := shown.Tickets[0].Transcript.Turns
			require.Equal(t, transcript.Finished, shown.Result.Outcome)
			require.Len(t, turns, 2)
			require.Equal(t, []string{"Making it.", `Fertig: "lemon" ✓`}, []string{turns[0].Text, turns[1].Text})
			require.Equal(t, []string{"made"}, outputs(shown.Tickets[0]))
		})
	})
}

func TestServerSDKsAreNudgedAndStopped(t *testing.T) {
	bothCheckings(t, func(t *testing.T, checking string) {
		p := newProject(t, files{"model.yaml": `
behaviours:
  - when: {message: Make the edit now.}
    steps: [bash: touch lemon, {bash: ls, repeat: forever}]
  - steps: [{bash: ls, repeat: forever}]`})
		runSDKs(t, p, p.model.url, `
rules:
  - {name: nudge, when: calls >= 2 && edits == 0, say: Make the edit now.}
  - {name: enough, when: calls >= 4, stop: true}`, checking, func(t *testing.T, shown trialview.Trial) {
			require.Equal(t, transcript.Stopped, shown.Result.Outcome)
			require.Equal(t, []string{"enough", "nudge"}, shown.Result.RulesFired)
			require.Equal(t, []string{transcript.RuleChange("nudge")}, shown.Result.Delivered)
			require.Equal(t, 4, *shown.Result.Calls)
		}, "nightlab has ended this conversation.")
	})
}

// Ollama's replies lack fields that the SDKs' types require, so the clients are lenient.
func TestServerSDKsOnOllama(t *testing.T) {
	server := startOllama(t, roomyContext)
	p := newProject(t, nil)
	runSDKs(t, p, server.url, "budget: {ticket: {turns: 3}}", "lenient", requireNativeCall)
	server.requireCounted(t, p.trials().usage())
}
