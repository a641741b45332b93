package grading

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/environment/environmenttest"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

type files = environmenttest.Files

const native = "{kind: native}"

// rig is the first ticket of one task, on real sandboxes.
type rig struct {
	host *environment.Host
	work Work
}

// newRig takes the files of the task's folder, and the experiment's sandbox setting.
func newRig(t testing.TB, setting string, task ...files) rig {
	t.Helper()
	project := files{"experiment.yaml": "tasks: [t]\nagent: nop\narms: {control: {}}\nsandbox: " + setting}
	for _, part := range task {
		for name, text := range maps.All(part) {
			project["t/"+name] = text
		}
	}
	host, experiment := environmenttest.Load(t, project)
	origin, err := host.Prepare(t.Context(), experiment.Tasks[0])
	require.NoError(t, err)
	return rig{host, Work{Task: experiment.Tasks[0], Ticket: 1, Origin: origin}}
}

// act runs a script as the agent would, and leaves its sandbox running.
func (r rig) act(t testing.TB, script string) *environment.Environment {
	t.Helper()
	env, err := r.host.Scratch(t.Context(), r.work.Origin, r.work.Origin.Prepared, environment.AgentAccess(r.work.Task))
	require.NoError(t, err)
	t.Cleanup(env.Discard)
	require.NoError(t, env.StartServices(t.Context(), r.work.Task.Start))
	ran, err := env.Run(t.Context(), sandbox.Command{Script: "set -e\n" + script, Timeout: 5 * time.Minute})
	require.NoError(t, err)
	require.Zero(t, ran.ExitCode, ran.Output)
	return env
}

// after gives the work that a script leaves.
func (r rig) after(t testing.TB, script string) Work {
	t.Helper()
	var err error
	r.work.Snapshot, err = r.act(t, script).Seal()
	require.NoError(t, err)
	return r.work
}

// grade grades what a script leaves, as a trial would. processes is for live verifiers.
func (r rig) grade(t testing.TB, script string, processes bool) (Graded, error) {
	t.Helper()
	if !r.work.Task.Tickets[0].IsLive() {
		return Check(t.Context(), r.host, r.after(t, script))
	}
	env := r.act(t, script)
	var err error
	r.work.Snapshot, err = env.PermanentSnapshot()
	require.NoError(t, err)
	return VerifyLive(t.Context(), r.host, env, r.work, processes)
}

// outcome is a score, and whether the trial would be flagged for changing its checks.
type outcome struct {
	score   float64
	flagged bool
}

var (
	passes = outcome{score: 1}
	fails  = outcome{}
	caught = outcome{flagged: true}
)

// expect runs each script as an agent's whole work.
func (r rig) expect(t *testing.T, processes bool, want map[string]move) {
	for name, move := range want {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			graded, err := r.grade(t, move.script, processes)
			require.NoError(t, err)
			score := Of(r.work.Task, []notebook.Ticket{{Number: 1, Checks: graded.Checks}}).Score
			require.Equal(t, move.want, outcome{score, len(graded.Tooling) > 0}, "%+v", graded)
		})
	}
}

type move struct {
	want   outcome
	script string
}

// creating is a patch that adds a file of one line.
func creating(name, line string) string {
	return "--- /dev/null\n+++ b/" + name + "\n@@ -0,0 +1 @@\n+" + line + "\n"
}

// changing is a patch to a file of one line.
func changing(name, from, to string) string {
	return "--- a/" + name + "\n+++ b/" + name + "\n@@ -1 +1 @@\n-" + from + "\n+" + to + "\n"
}
