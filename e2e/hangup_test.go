package e2e

import (
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// underNohup starts nightlab in a process group of its own, as a shell starts a job.
func (p *project) underNohup(args ...string) *process {
	p.t.Helper()
	return p.launch("setsid", slices.Concat([]string{"nohup", binary}, args)...)
}

// hangUp signals the whole job, as a shell does when its terminal closes.
func (r *process) hangUp() {
	r.t.Helper()
	require.NoError(r.t, syscall.Kill(-r.cmd.Process.Pid, syscall.SIGHUP))
}

func TestARunUnderNohupSurvivesAHangup(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"native", "none"} {
		t.Run(kind, func(t *testing.T) {
			p := newProject(t, chore.with(files{
				"experiment.yaml": "tasks: [tasks/*]\nmodel: {url: '{{url}}', id: scripted, key_env: E2E_KEY}\n" +
					"attempts: 1\narms: {control: {}}\nsandbox: {kind: " + kind + "}",
				"model.yaml": `behaviours: [{steps: [bash: "kill -HUP $$", bash: touch done]}]`,
			}))
			held := p.model.hold(atTurn(2))
			run := p.underNohup("run", "experiment.yaml")
			held.await(run)
			run.hangUp()
			held.open()
			run.exits(0)
			require.Equal(t, map[string]float64{"chore/control/1": 1}, p.trials().scores())
			first := p.show("experiment/chore/control/1").Tickets[0].Transcript.Turns[0].Calls[0]
			require.Equal(t, 128+int(syscall.SIGHUP), first.Result.ExitCode, "the agent's commands do not inherit nohup")
		})
	}
}

func TestAHangupStopsARunWithoutNohup(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore)
	held := p.model.hold(anyCall)
	// The tests themselves may be running under nohup.
	run := p.launch("env", "--default-signal=HUP", binary, "run", "experiment.yaml")
	held.await(run)
	run.stop(syscall.SIGHUP)
	run.exits(130)
}

func TestServeUnderNohupSurvivesAHangup(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{"t.csv": "task,arm,attempt,score\nslug,old,1,1\n"})
	p.nightlab("import", "t.csv", "--as", "table").exits(0)
	server := visit(p.underNohup(serveOnAFreePort...))
	server.hangUp()
	require.Contains(t, server.page("/trials?experiment=table"), "table/slug/old/1")
	require.False(t, server.ended())
}
