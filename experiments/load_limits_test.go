package experiments

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSandboxLimitsAreRead(t *testing.T) {
	f := mustLoad(t, minimal+"sandbox: {limits: {disk: 20GB, file_size: 512MiB, files: 5000, memory: 1.5g, processes: 64}}", nil)
	require.Equal(t, Limits{Disk: 20 << 30, FileSize: 512 << 20, Files: 5000, Memory: 3 << 29, Processes: 64}, f.Sandbox.Limits)
}

func TestDefaultSandboxLimitsAreNotStored(t *testing.T) {
	stored, err := json.Marshal(mustLoad(t, minimal, nil).Sandbox)
	require.NoError(t, err)
	var keys map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(stored, &keys))
	require.NotContains(t, keys, "limits", "a new key would change the digests of stored experiments")
}

func TestBadSandboxLimitsAreRefusedAtTheirLine(t *testing.T) {
	for _, limit := range []string{"disk: 20", "disk: lots", "memory: -1GB", "memory: 9999999PB", "file_size: 1MB", "files: 0", "processes: 1", "cpus: 2"} {
		_, err := load(t, minimal+"sandbox:\n  limits:\n    "+limit, nil)
		require.ErrorContains(t, err, "exp.yaml:6:", limit)
	}
}
