// Package conformance is the test suite that every sandbox backend passes.
package conformance

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
)

// Suite is a backend, and what the tests must do to its sandboxes from outside.
type Suite struct {
	Backend sandbox.Backend
	// Break ends a sandbox behind its back.
	Break func(sandbox.Sandbox) error
	// Sync, if set, brings the disk up to date with a paused sandbox.
	Sync func(sandbox.Sandbox) error
}

// Run runs every test.
func (s Suite) Run(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"results":                             s.results,
		"concurrent commands":                 s.concurrentCommands,
		"variables hold for one command":      s.variables,
		"no key is in sight":                  s.keys,
		"a service outlives its command":      s.services,
		"a timeout kills the command's tree":  s.timeout,
		"cancelling kills the command's tree": s.cancelling,
		"a dead sandbox is an error":          s.death,
		"a pause stops every process":         s.pause,
		"files reach the disk and come back":  s.files,
		"programs are shown but not on PATH":  s.programs,
		"commands reach a listener":           s.listener,
		"connections stream at once":          s.streams,
		"attach with pipes":                   s.attachWithPipes,
		"attach on a terminal":                s.attachOnTerminal,
	} {
		t.Run(name, test)
	}
}

// NewSpec gives an empty disk.
func NewSpec(t testing.TB) sandbox.Spec {
	return sandbox.Spec{Disk: sandbox.Disk{Workspace: sandbox.Folder{Dir: t.TempDir()}, Home: sandbox.Folder{Dir: t.TempDir()}, Tmp: t.TempDir()}}
}

// Box is a sandbox whose faults fail a test.
type Box struct {
	sandbox.Sandbox
	t testing.TB
}

// Start starts a sandbox that ends with the test.
func Start(t testing.TB, backend sandbox.Backend, spec sandbox.Spec) Box {
	t.Helper()
	started, err := backend.Start(t.Context(), spec)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, started.Close()) })
	return Box{started, t}
}

func (s Suite) start(t *testing.T) Box { return Start(t, s.Backend, NewSpec(t)) }

// Result runs a command.
func (b Box) Result(command sandbox.Command) sandbox.Result {
	b.t.Helper()
	result, err := b.Run(b.t.Context(), command)
	require.NoError(b.t, err)
	return result
}

// Sh runs a script that must succeed, and returns its trimmed output.
func (b Box) Sh(script string, args ...string) string {
	b.t.Helper()
	result := b.Result(sandbox.Command{Script: script, Args: args, Timeout: time.Minute})
	require.Zero(b.t, result.ExitCode, "%s\n%s", script, result.Output)
	return strings.TrimSpace(result.Output)
}

// await returns once a command has made the file.
func (b Box) await(file string) { b.Sh(`until [ -s "$1" ]; do sleep 0.01; done`, file) }

// inBackground gives the error that a script ends with.
func (b Box) inBackground(ctx context.Context, script string) <-chan error {
	ended := make(chan error, 1)
	go func() {
		_, err := b.Run(ctx, sandbox.Command{Script: script})
		ended <- err
	}()
	return ended
}

// Folder makes a folder that holds one program.
func Folder(t testing.TB, name, content string) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
	return dir
}
