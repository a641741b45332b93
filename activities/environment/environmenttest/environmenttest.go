// Package environmenttest gives tests a lab, a loaded experiment and a host with real sandboxes.
package environmenttest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// Files maps paths to their text, less a leading line break.
type Files map[string]string

// Load writes a project that has an experiment.yaml, and loads that into a new lab.
func Load(t testing.TB, files Files) (*environment.Host, experiments.Experiment) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(strings.TrimPrefix(text, "\n")), 0o644))
	}
	lab, err := notebook.Create(t.Context(), t.TempDir())
	require.NoError(t, err)
	loaded, err := experiments.Load(t.Context(), filepath.Join(dir, "experiment.yaml"), lab.Files, lab.Dir, nil)
	require.NoError(t, err)
	if loaded.Sandbox.Kind != "docker" {
		_, err = sandbox.Native()
		need(t, err)
	}
	host, err := environment.NewHost(lab, loaded.Experiment, func(string) {})
	require.NoError(t, err)
	return host, loaded.Experiment
}

// NeedPrograms skips a test if the machine lacks one of them, except in CI.
func NeedPrograms(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		_, err := exec.LookPath(program)
		need(t, err)
	}
}

func need(t testing.TB, missing error) {
	t.Helper()
	if missing != nil && os.Getenv("CI") != "true" {
		t.Skip(missing)
	}
	require.NoError(t, missing)
}
