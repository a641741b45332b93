package sandbox

import (
	"errors"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRootsPrivateFilesCannotBeRead(t *testing.T) {
	nativeBackend(t)
	if os.Geteuid() != 0 {
		t.Skip("needs root")
	}
	for name, mount := range map[string]func(string) (*os.File, error){
		"mounted without owners, where the disk can": mountOwnerless,
		"searched": func(string) (*os.File, error) { return nil, errors.ErrUnsupported },
	} {
		t.Run(name, func(t *testing.T) {
			system := plant(t, t.TempDir(), map[string]string{
				"open": "open", "key": "secret", "group": "secret", "private/key": "secret", "lab/record": "secret", "bin/tool": "#!/bin/sh\necho ran",
			})
			for name, mode := range map[string]os.FileMode{"": 0o755, "key": 0o600, "group": 0o640, "private": 0o700} {
				require.NoError(t, os.Chmod(system+"/"+name, mode))
			}
			backend := newNative(findToolchain(os.Getenv), "/etc")
			backend.host.rootOwned = protectRootOwned([]string{system}, mount)
			spec := newSpec(t)
			spec.ReadOnly, spec.Hidden = []string{system}, []string{system + "/lab", system + "/private/key"}
			box := start(t, backend, spec)

			require.Equal(t, "open", sh(t, box, `cd "$1"; cat open key group private/key lab/record 2>/dev/null; true`, system))
			require.Equal(t, "ran", sh(t, box, `! touch "$1/new" 2>/dev/null && "$1/bin/tool"`, system))
			require.Equal(t, "secret", readOrEmpty(system+"/lab/record"), "the sandbox's mounts must not reach the host")
		})
	}
}
