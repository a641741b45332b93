package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const gateScript = "wait.sh"

// newGates makes the folder of gates, which every sandbox can read.
func newGates(t testing.TB) string {
	dir := t.TempDir()
	script := `while [ -e "${0%/*}/$1" ]; do sleep 0.05; done`
	require.NoError(t, os.WriteFile(filepath.Join(dir, gateScript), []byte(script), 0o644))
	return dir
}

// gate blocks the commands that run `{{gate}} NAME`, until it is opened.
type gate struct {
	t             testing.TB
	path, command string
}

func (p *project) shut(name string) gate {
	p.t.Helper()
	g := gate{t: p.t, path: filepath.Join(p.gates, name), command: p.fill("{{gate}} " + name)}
	require.NoError(p.t, os.WriteFile(g.path, nil, 0o644))
	return g
}

func (g gate) holds(run *process) bool {
	return slices.ContainsFunc(run.descendants(), func(r procInfo) bool { return r.command() == g.command })
}

// await returns once one of the run's commands stands at the gate.
func (g gate) await(run *process) {
	g.t.Helper()
	run.until("a command at "+g.path, func() bool { return g.holds(run) })
}

func (g gate) open() {
	g.t.Helper()
	require.NoError(g.t, os.Remove(g.path))
}

// barrier is a point at which a test can make a run wait: a gate for a command, or a hold for a model call.
type barrier interface {
	await(run *process)
	open()
}

// stopAt starts the experiment and stops it at the barrier, which it then opens.
func (p *project) stopAt(at barrier, signal syscall.Signal, flags ...string) {
	p.t.Helper()
	run := p.start(flags...)
	at.await(run)
	run.stop(signal)
	if signal == syscall.SIGINT {
		require.Equal(p.t, "nightlab: interrupted; the same command carries on from here\n", run.exits(130).failure())
	}
	at.open()
}
