package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// twoTickets wants one line in each of two files, so work that is done twice fails.
var twoTickets = files{
	"tasks/pair/task.yaml": `
tickets:
  - prompt: |
      --Ticket one: it's "quoted", $(touch ran) {{key}} and ünïcode.
    checks: [{name: one, run: '[ "$(cat one)" = 1 ] && [ ! -e ran ]'}]
  - prompt: Ticket two.
    checks: [{name: two, run: '[ "$(cat two)" = 2 ]'}]`,
	"model.yaml": `
behaviours:
  - when: {ticket: echo tool}
    steps: [call: {tool: echo, arguments: '{"word": "ready"}'}]
  - when: {ticket: Ticket one}
    steps: [bash: echo 1 >> one, bash: echo looking, bash: echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT]
  - when: {ticket: Ticket two}
    steps: [bash: echo 2 >> two, bash: echo looking, bash: echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT]`,
}

const (
	firstTicket = `--Ticket one: it's "quoted", $(touch ran) {{key}} and ünïcode.`
	onlyTrial   = "experiment/pair/control/1"
)

// withTinyAgent is a project whose agent is testdata/tiny-agent.
func withTinyAgent(t *testing.T, experiment string) *project {
	t.Helper()
	t.Parallel()
	p := newProject(t, twoTickets.with(files{"experiment.yaml": "{{common}}\nattempts: 1\n" + strings.TrimPrefix(experiment, "\n")}))
	program, err := tinyAgent()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(program, p.path("tiny")))
	return p
}

var tinyAgent = sync.OnceValues(func() (string, error) {
	program := filepath.Join(filepath.Dir(binary), "tiny")
	if output, err := exec.Command("go", "build", "-o", program, "./testdata/tiny-agent").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the agent: %w\n%s", err, output)
	}
	return program, nil
})

func TestCommandAgentWorksTickets(t *testing.T) {
	p := withTinyAgent(t, `
agent: {command: [./tiny, "{{prompt}}"], version: [--version], forget: [~/.tiny, .tiny-*]}
prompt: {system: Be brief., prepend: Before., append: After.}
notes: NOTES.md
arms: {control: {}}`)
	p.golden("check", p.nightlab("check", "experiment.yaml").exits(0).stdout)
	p.run(0)

	shown := p.show(onlyTrial)
	require.Equal(t, 1.0, *shown.Result.Score)
	require.Equal(t, "tiny 1.2.3", shown.Result.Agent)
	require.Equal(t, 2, *shown.Result.Edits)
	require.Len(t, shown.Result.Delivered, 4)
	require.Contains(t, shown.Tickets[0].Transcript.Prompt, "Before.\n\n"+firstTicket+"\n\nAfter.")
	require.NotContains(t, shown.Tickets[0].Diff, "tiny")
	for _, call := range p.model.requests() {
		require.False(t, strings.Contains(call.body, "Ticket one") && strings.Contains(call.body, "Ticket two"), call.body)
	}
}

func TestCommandAgentAsALineOfBash(t *testing.T) {
	p := withTinyAgent(t, `
agent:
  command: ./tiny "$(cat "$NIGHTLAB_PROMPT_FILE")"; env; echo last words; exit 7
arms: {control: {}}`)
	p.run(0)
	shown := p.show(onlyTrial)
	require.Equal(t, 1.0, *shown.Result.Score)
	require.Contains(t, shown.Tickets[0].Transcript.Program.Output, "OPENAI_API_KEY=nightlab-")
	require.NotContains(t, shown.Tickets[0].Transcript.Program.Output, fakeKey)
	text := p.nightlab("show", onlyTrial).exits(0).stdout
	environment := regexp.MustCompile(`(?m)^ +\| (\w+=|\.\.\. ).*\n`)
	p.golden("show", environment.ReplaceAllString(text, ""))
}

func TestAgentThatNeverAsksIsAnInfrastructureError(t *testing.T) {
	p := withTinyAgent(t, `
agent: {command: "echo no such flag; exit 2"}
arms: {control: {}}`)
	p.golden("check", p.nightlab("check", "experiment.yaml").exits(1).stdout)
	progress := p.run(3).stderr
	require.Contains(t, progress, ": 1 trial, ")
	require.Regexp(t, `invalid: .*exit code 2.*no such flag.*1 invalid`, progress, "a trial gets one line")
	trial := p.trials()[0]
	require.Nil(t, trial.Score)
	p.golden("cause", trial.Cause)
}

func TestCheckDiagnosesAnAgentWithoutPermission(t *testing.T) {
	p := withTinyAgent(t, `
agent: {command: [./tiny, "{{prompt}}"], env: {TINY_DENY: "1"}}
arms: {control: {}, absent: {agent: {command: [no-such-agent]}}}`)
	p.golden("check", p.nightlab("check", "experiment.yaml").exits(1).stdout)
	p.golden("run", p.run(2).failure())
}

func TestTimeLimitEndsTheProgram(t *testing.T) {
	p := withTinyAgent(t, `
agent: {command: [./tiny, "{{prompt}}"]}
budget: {ticket: {time: 3s}}
arms: {control: {}}`)
	p.edit("model.yaml", "echo 2 >> two", "echo 2 >> two; sleep 999")
	p.run(0)
	trial := p.trials()[0]
	require.Equal(t, transcript.TimeLimit, trial.Outcome)
	require.Equal(t, 1.0, *trial.Score)
}

func TestSpentBudgetSuspendsTheProgram(t *testing.T) {
	p := withTinyAgent(t, `
agent: {command: [./tiny, "{{prompt}}"]}
budget: {experiment: {cost: 0.001}}
arms: {control: {}}`)
	p.run(3)
	require.Empty(t, p.trials())
	p.edit("experiment.yaml", "0.001", "100")
	p.run(0)
	trial := p.trials()[0]
	require.Equal(t, 1.0, *trial.Score)
	require.InDelta(t, p.model.paid(), *trial.Cost+trial.Discarded.Cost, 1e-9)
}

func TestBackOffIsNotTheProgramsTime(t *testing.T) {
	p := withTinyAgent(t, `
agent: {command: [./tiny, "{{prompt}}"]}
budget: {ticket: {time: 4s}}
arms: {control: {}}`)
	p.model.intercept(func(_ request, w http.ResponseWriter, _ *http.Request) bool {
		p.model.intercept(nil)
		w.Header().Set("Retry-After", "5")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	p.run(0)
	require.Equal(t, transcript.Finished, p.trials()[0].Outcome)
}

func TestKilledTicketRestartsWithTheSameVersion(t *testing.T) {
	p := withTinyAgent(t, `
agent: {command: [./tiny, "{{prompt}}"]}
arms: {control: {}}`)
	killInSecondTicket(p)

	install := func(program string) {
		p.remove("tiny")
		require.NoError(t, os.Symlink(program, p.path("tiny")))
	}
	original, err := tinyAgent()
	require.NoError(t, err)
	install(binary)
	p.golden("resume", p.nightlab("resume", "experiment").exits(2).failure())

	install(original)
	p.run(0)
	trial := p.trials()[0]
	require.Equal(t, 1.0, *trial.Score)
	require.Equal(t, 8, *trial.Turns)
	require.Equal(t, 1, trial.LostRequests)
	require.Positive(t, trial.Discarded.Cost)
	require.InDelta(t, p.model.paid(), *trial.Cost+trial.Discarded.Cost, 1e-9)
	require.InDelta(t, p.model.paid(), *p.report().Spent, 1e-9)

	install(binary)
	p.golden("run", p.run(2).failure())
}

// killInSecondTicket kills a run once the agent has written that ticket's file.
func killInSecondTicket(p *project) {
	held := p.model.hold(func(call request) bool {
		return strings.Contains(call.body, "Ticket two") && strings.Contains(call.body, "echo 2")
	})
	run := p.start()
	held.await(run)
	run.stop(syscall.SIGKILL)
	held.open()
}

func TestOutsideAgentsForkOnlyBetweenTickets(t *testing.T) {
	p := withTinyAgent(t, `
agent: {command: [./tiny, "{{prompt}}"]}
design: {fork: true}
arms:
  control: {}
  nudged: {rules: [{when: turn == 1, say: Go on.}]}
  later: {from_ticket: 2, rules: [{when: turn == 1, say: Go on.}]}`)
	p.run(0)
	require.Equal(t, map[string]float64{"pair/control/1": 1, "pair/later/1": 1, "pair/nudged/1": 1}, p.trials().scores())
	require.Equal(t, 8+8+4, p.model.count())
	p.golden("plan", paragraphsWith(p.nightlab("plan", "experiment.yaml").exits(0).stdout, "Not forked"))
	p.golden("fork", p.nightlab("fork", onlyTrial, "--at-turn", "1", "--arm", "nudged").exits(2).failure())
}
