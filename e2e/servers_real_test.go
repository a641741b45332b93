//go:build real

package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/trialview"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const (
	// tinyModel is what the real servers call the model of scripts/test-model.
	tinyModel = "tiny"
	// roomyContext is a context, in tokens, that is large enough for agent work.
	roomyContext = 8192
)

// protocols have each api's words for the end of a reply with a call, and of one without.
var protocols = []struct{ api, calling, done string }{
	{"openai-chat", "tool_calls", "stop"},
	{"openai-responses", "completed", "completed"},
	{"anthropic", "tool_use", "end_turn"},
}

// provided runs one of the scripts that install something on first use and print its path.
func provided(t testing.TB, script string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join("..", "scripts", script), args...)
	cmd.Stderr = os.Stderr
	path, err := cmd.Output()
	require.NoError(t, err, "scripts/%s %s", script, args)
	return strings.TrimSpace(string(path))
}

// realServer is another project's server, on loopback, with a folder and an empty home of its own.
type realServer struct {
	home    *project
	address string
	url     string // ends in /v1
	process *process
}

// outlasting keeps a test's processes from being killed before its clean-up.
type outlasting struct{ testing.TB }

func (t outlasting) Context() context.Context { return context.WithoutCancel(t.TB.Context()) }

// newRealServer puts the files of testdata/servers in the server's folder.
func newRealServer(t testing.TB) realServer {
	s := realServer{home: newProject(outlasting{t}, nil), address: unusedAddress(t)}
	s.url = "http://" + s.address + "/v1"
	require.NoError(t, os.CopyFS(s.home.dir, os.DirFS("testdata/servers")))
	require.NoError(t, os.Symlink(provided(t, "test-model"), s.home.path("model.gguf")))
	return s
}

func (s *realServer) port() string { return strings.TrimPrefix(s.address, "127.0.0.1:") }

// start returns once a GET of healthPath succeeds.
func (s *realServer) start(healthPath, program string, args ...string) {
	s.process = s.home.launch(program, args...)
	// A killed Ollama would leave behind the process that runs its model.
	s.home.t.Cleanup(func() { s.process.stop(syscall.SIGTERM) })
	s.process.until(filepath.Base(program)+" to be ready", func() bool {
		_, err := s.send(http.MethodGet, healthPath, "")
		return err == nil
	})
}

func (s *realServer) send(method, path, body string) (string, error) {
	request, err := http.NewRequest(method, "http://"+s.address+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }() // it has been read
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s: %s", path, response.Status, answer)
	}
	return string(answer), err
}

func number(t testing.TB, digits string) int {
	t.Helper()
	n, err := strconv.Atoi(digits)
	require.NoError(t, err)
	return n
}

// usage adds up the tokens of all trials.
func (all trials) usage() (sum transcript.Usage) {
	for _, trial := range all {
		sum.Input += *trial.InputTokens
		sum.Output += *trial.OutputTokens
		sum.CacheRead += trial.CacheReadTokens
	}
	return sum
}

// These tasks have the one kind of ticket that the templates in testdata/servers teach.
var (
	lemonTask = files{"tasks/lemon/task.yaml": "tickets: [{prompt: Create the file lemon, checks: [{name: made, run: test -f lemon}]}]"}
	fileTasks = lemonTask.with(files{"tasks/stone/task.yaml": "tickets: [{prompt: Create the file stone, checks: [{name: made, run: test -f stone}]}]"})
)

// tinyModelAt is a value for an experiment's `model`. Its replies are greedy, so that they repeat.
func tinyModelAt(api, url string) string {
	return fmt.Sprintf("{api: %s, url: %q, id: %s, key_env: E2E_KEY, max_tokens: 48, temperature: 0}", api, url, tinyModel)
}

// tinyExperiment begins an experiment file.
func tinyExperiment(api, url string) string {
	return `
tasks: [tasks/*]
concurrency: 1
budget: {ticket: {turns: 3}}
model: ` + tinyModelAt(api, url) + "\n"
}

// shortPrompt keeps the built-in agent's prompt as short as the templates' examples.
const shortPrompt = `
tools: [bash]
prompt: {system: You work in a shell.}`

// requireNativeCall wants a trial that passed by one call, which the server parsed and nightlab did not have to mend.
func requireNativeCall(t *testing.T, shown trialview.Trial) {
	t.Helper()
	id, turns := shown.Result.ID, shown.Tickets[0].Transcript.Turns
	require.Equal(t, transcript.Finished, shown.Result.Outcome, "%s: %+v", id, turns)
	require.Len(t, turns, 2, id)
	require.Len(t, turns[0].Calls, 1, id)
	require.Equal(t, "touch "+shown.Result.Task, turns[0].Calls[0].Command())
	require.NotEmpty(t, turns[1].Text, id)
	require.Empty(t, shown.Result.FaultsRecovered, id)
	require.Empty(t, shown.Result.FaultsCorrected, id)
	require.Zero(t, shown.Result.LostRequests, id)
	require.Equal(t, 1.0, *shown.Result.Score, id)
}

// runAB compares the built-in agent with one that a rule keeps from the only command that the model knows.
func runAB(t *testing.T, url string) transcript.Usage {
	p := newProject(t, fileTasks.with(files{"experiment.yaml": tinyExperiment("openai-chat", url) + shortPrompt + `
attempts: 2
arms:
  control: {}
  denied: {rules: [{name: hands-off, when: 'call.command contains "touch"', deny: Not allowed.}]}`}))
	t.Log(p.run(0).stdout)

	all := p.trials()
	for _, trial := range all {
		if trial.Arm == "control" {
			requireNativeCall(t, p.show(trial.ID))
		} else {
			require.Equal(t, []string{"hands-off"}, trial.RulesFired)
		}
	}
	result := p.report()
	require.True(t, result.Finished)
	require.False(t, result.Scripted)
	require.Equal(t, 8, result.Trials)
	require.Equal(t, 4, result.Arms[0].Passed)
	require.Equal(t, 4, result.Arms[1].Failed)
	require.Equal(t, -1.0, *result.Comparisons[0].Difference)
	require.Empty(t, result.Comparisons[0].ServedApart)
	return all.usage()
}

// inEveryProtocol has the built-in agent work a ticket, and then try it with an output cap that cuts its call short.
func inEveryProtocol(t *testing.T, url string, requireCounted func(testing.TB, transcript.Usage)) {
	for _, protocol := range protocols {
		t.Run(protocol.api, func(t *testing.T) {
			p := newProject(t, lemonTask.with(files{"experiment.yaml": tinyExperiment(protocol.api, url) + shortPrompt + `
attempts: 1
arms: {control: {}, capped: {model: {max_tokens: 16}}}`}))
			p.run(0)
			requireCounted(t, p.trials().usage())
			requireNativeCall(t, p.show("experiment/lemon/control/1"))
			capped := p.show("experiment/lemon/capped/1")
			require.Positive(t, capped.Result.FaultsCorrected[transcript.CutOff], "%+v", capped.Tickets[0].Transcript)
			require.Len(t, capped.Result.FaultsCorrected, 1)
			require.Zero(t, *capped.Result.Score)
		})
	}
}
