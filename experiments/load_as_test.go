package experiments

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// namesAsked is a History that notes which experiment each question was about.
type namesAsked []string

func (n *namesAsked) Stored(name string) (Experiment, error) {
	*n = append(*n, name)
	return Experiment{}, nil
}

func (n *namesAsked) Tasks(experiment Experiment) (map[string]TaskHistory, error) {
	*n = append(*n, experiment.Name)
	return map[string]TaskHistory{}, nil
}

func (n *namesAsked) MaxBlocks(experiment Experiment) int {
	*n = append(*n, experiment.Name)
	return 10
}

func TestARenamedExperimentHasTheHistoryOfItsNewName(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "own.yaml")
	require.NoError(t, os.Mkdir(filepath.Join(dir, "one"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "one", "task.yaml"), []byte("tickets: [{prompt: Go., checks: [{name: a, run: 'true'}]}]"), 0o644))
	require.NoError(t, os.WriteFile(path, []byte("tasks: [one]\nwhere: trials == 0\ndesign: {kind: sequential}\narms: {control: {agent: nop}, other: {agent: nop}}"), 0o644))
	store, err := filetree.Open(t.TempDir())
	require.NoError(t, err)
	var asked namesAsked
	file, err := LoadAs(t.Context(), "given", path, store, t.TempDir(), &asked)
	require.NoError(t, err)
	require.Equal(t, "given", file.Name)
	require.Equal(t, namesAsked{"given"}, slices.Compact(asked))
}
