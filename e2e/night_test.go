package e2e

import (
	"encoding/csv"
	"encoding/json"
	"net/http"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

const notifyLine = `notify: '{ echo "$NIGHTLAB_EXPERIMENT $NIGHTLAB_STATE $NIGHTLAB_EXIT_CODE"; cat; } >> told; echo sent'` + "\n"

var twoNights = chore.with(files{
	"a.yaml": notifyLine + "{{common}}\nattempts: 1\narms: {control: {prompt: {append: First.}}}",
	"b.yaml": notifyLine + "{{common}}\nattempts: 1\narms: {control: {prompt: {append: Second.}}}",
})

func ofFirst(call request) bool { return strings.Contains(call.prompt, "First.") }

func (p *project) told() string {
	p.t.Helper()
	text, err := os.ReadFile(p.path("told"))
	require.NoError(p.t, err)
	return string(text)
}

// fakeInhibitor puts a script on the PATH in place of systemd-inhibit.
func (p *project) fakeInhibitor(script string) {
	p.write(files{"bin/systemd-inhibit": "#!/bin/sh\n" + script})
	require.NoError(p.t, os.Chmod(p.path("bin/systemd-inhibit"), 0o755))
	p.env = append(p.env, "PATH="+p.path("bin")+":"+os.Getenv("PATH"))
}

const holdsTheLock = `touch {{project}}/awake; shift 3; "$@"; rm {{project}}/awake`

// detach starts a run in the background, which ends with the test at the latest.
func (p *project) detach(paths ...string) (run procInfo, kill func(), log string) {
	p.t.Helper()
	printed := p.nightlab(append([]string{"run", "--detach", "--format", "json"}, paths...)...).exits(0)
	var answer struct {
		PID int
		Log string
	}
	require.NoError(p.t, json.Unmarshal([]byte(printed.stdout), &answer))
	run, _ = inspect(strconv.Itoa(answer.PID))
	kill = func() {
		if run.alive() {
			require.NoError(p.t, syscall.Kill(answer.PID, syscall.SIGKILL))
		}
		eventually(p.t, "the run to end", func() bool { return !run.alive() })
	}
	p.t.Cleanup(kill)
	return run, kill, answer.Log
}

func TestDetachGoesOnAloneAndKeepsTheMachineAwake(t *testing.T) {
	t.Parallel()
	p := newProject(t, twoNights)
	p.fakeInhibitor(holdsTheLock)
	held := p.model.hold(anyCall)
	run, _, log := p.detach("a.yaml", "b.yaml")
	require.Equal(t, notebook.Running, ask[notebook.Status](p, "status", "a", "--json").State)
	require.FileExists(t, p.path("awake"))
	stat, err := os.ReadFile("/proc/" + run.pid + "/stat")
	require.NoError(t, err)
	require.Equal(t, run.pid, strings.Fields(string(stat))[5], "it leads its own session, so no terminal can hang up on it")
	p.golden("second run", p.nightlab("run", "a.yaml", "--detach").exits(2).failure())

	held.open()
	eventually(t, "the run to end", func() bool { return !run.alive() })
	require.NoFileExists(t, p.path("awake"))
	p.golden("notifications", withoutTables(p.told()))
	require.Equal(t, []string{log}, p.glob(".nightlab/local/logs/*"))
	text, err := os.ReadFile(log)
	require.NoError(t, err)
	require.Contains(t, string(text), `"experiment": "b"`)
}

func TestDetachLetsTheMachineSleepAfterAKill(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore)
	p.fakeInhibitor(holdsTheLock)
	defer p.model.hold(anyCall).open()
	_, kill, _ := p.detach("experiment.yaml")
	require.FileExists(t, p.path("awake"))
	kill()
	eventually(t, "the lock to go", func() bool { return len(p.glob("awake")) == 0 })
}

func TestDetachReportsErrorsInTheTerminal(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore)
	p.fakeInhibitor("echo Access denied >&2; exit 1")
	p.edit("tasks/chore/task.yaml", "tickets:", "setup: echo $((6*7)) is missing; exit 9\ntickets:")
	refused := p.run(2, "--detach")
	p.golden("failing setup", refused.failure())
	p.golden("warnings", refused.warnings())
	p.edit("experiment.yaml", "attempts:", "atempts:")
	p.golden("unknown key", p.run(2, "--detach").failure())
	require.Zero(t, p.model.count())
}

func TestQueueChecksEveryFileFirst(t *testing.T) {
	t.Parallel()
	p := newProject(t, twoNights.with(files{"other/broken/task.yaml": "setup: exit 9\n" + strings.TrimSpace(chore["tasks/chore/task.yaml"])}))
	p.golden("one file twice", p.nightlab("run", "a.yaml", "./a.yaml").exits(2).failure())
	p.edit("b.yaml", "tasks/*", "other/*")
	p.golden("failing setup", p.nightlab("run", "a.yaml", "b.yaml").exits(2).failure())
	require.Zero(t, p.model.count())
	require.NoFileExists(t, p.path("told"))
}

func TestQueueOutlivesAHalt(t *testing.T) {
	t.Parallel()
	p := newProject(t, twoNights)
	p.model.reject(ofFirst, http.StatusUnauthorized, "no $(touch spliced) `touch spliced`")
	var reports []report.Report
	require.NoError(t, json.Unmarshal([]byte(p.nightlab("run", "a.yaml", "b.yaml", "--format", "json").exits(1).stdout), &reports))
	require.Equal(t, []notebook.State{notebook.Halted, notebook.Finished}, []notebook.State{reports[0].State, reports[1].State})
	p.golden("notifications", withoutTables(p.told()))
	require.NoFileExists(t, p.path("spliced"))

	p.remove("told")
	p.model.intercept(nil)
	rows, err := csv.NewReader(strings.NewReader(p.nightlab("run", "a.yaml", "b.yaml", "--format", "csv").exits(0).stdout)).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 3)
	require.Equal(t, []string{"experiment", "a", "b"}, []string{rows[0][0], rows[1][0], rows[2][0]})
	require.NotContains(t, p.told(), "b finished", "it had ended before")
}

func TestQueueStopsAtCtrlCAndTellsNobody(t *testing.T) {
	t.Parallel()
	p := newProject(t, twoNights)
	held := p.model.hold(anyCall)
	run := p.nightlab("run", "a.yaml", "b.yaml", "--format", "json")
	held.await(run)
	run.stop(syscall.SIGINT)
	held.open()
	require.JSONEq(t, "[]", run.exits(130).stdout)
	require.NoDirExists(t, p.path(".nightlab/experiments/b"))
	require.NoFileExists(t, p.path("told"))
}

func TestNotifyChangesNoPlanOrResult(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore.with(files{"night/experiment.yaml": "notify: exit 7\n{{common}}\nattempts: 2\narms: {control: {}}"}))
	p.edit("night/experiment.yaml", "tasks/*", "../tasks/*")
	p.golden("warnings", p.nightlab("run", "night/experiment.yaml", "--smoke").exits(0).warnings())
	plans := p.glob(".nightlab/experiments/experiment/plan*")
	require.Len(t, plans, 1)

	p.edit("night/experiment.yaml", "notify: exit 7\n", strings.Replace(notifyLine, "told", "../told", 1))
	p.nightlab("resume").exits(0)
	require.Contains(t, p.told(), "experiment finished 0\n")
	p.nightlab("run", "night/experiment.yaml").exits(0)
	require.Equal(t, plans, p.glob(".nightlab/experiments/experiment/plan*"))
}
