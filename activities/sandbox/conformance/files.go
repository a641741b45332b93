package conformance

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func (s Suite) sync(box Box) {
	if s.Sync != nil {
		require.NoError(box.t, s.Sync(box.Sandbox))
	}
}

func (s Suite) files(t *testing.T) {
	spec := NewSpec(t)
	spec.Workspace.Dir, spec.Checks = Folder(t, "given", "given"), Folder(t, "check", "checked")
	box := Start(t, s.Backend, spec)
	require.Equal(t, "checked", box.Sh(`mkdir a && mv given a && mv a b && ln -s b/given link && echo t >"$TMPDIR/t" && cat "$CHECKS/check"`))
	require.NoError(t, box.WhilePaused(func() error { s.sync(box); return nil }))
	require.NoError(t, box.Close())
	require.FileExists(t, spec.Workspace.Dir+"/b/given")
	require.NoFileExists(t, spec.Workspace.Dir+"/given")

	spec.Checks = ""
	require.Equal(t, "givent", Start(t, s.Backend, spec).Sh(`test -x link && cat link "$TMPDIR/t" && printf %s "$CHECKS"`))
}

func (s Suite) programs(t *testing.T) {
	spec := NewSpec(t)
	spec.Programs = map[string]string{"helper": Folder(t, "greet", "#!/bin/sh\necho hello")}
	box := Start(t, s.Backend, spec)
	require.Equal(t, "hello", box.Sh(`! command -v greet && "$1/greet"`, box.ProgramDir("helper")))
	if s.Backend.Kind() != "none" {
		box.Sh(`! touch "$1/new"`, box.ProgramDir("helper"))
	}
}
