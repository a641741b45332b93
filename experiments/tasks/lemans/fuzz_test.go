package lemans

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/configfile"
)

func FuzzBenchAndInstruction(f *testing.F) {
	f.Add(imageOnly+"agent: {timeout: 10m, step_limit: 3, cost_limit: 1.5, environment: {network: {mode: allowlist, hosts: [a.test]}}}\nverifier: {restore: [test]}", twoSteps)
	f.Add("environment: {image: ruby, resources: {cpus: 2, memory: 1.5gb}}\nsetup: {commands: [a], files: [[bench.yml, b]]}", "---\ntags: [a]\n---\nDo it.\n")
	dir := f.TempDir()
	task := filepath.Join(dir, "tasks", "t")
	f.Fuzz(func(t *testing.T, bench, instruction string) {
		if text := bench + instruction; strings.ContainsAny(text, `/\`) || strings.Contains(text, "..") {
			return // a path could lead out of the folder
		}
		write(t, files{dir + "/bench.yml": bench, task + "/instruction.md": instruction, task + "/verification_test.rb": "final"})
		file, err := Format{bench: dir + "/bench.yml"}.Read(task, "")
		if err != nil {
			require.ErrorAs(t, err, new(*configfile.Error))
			return
		}
		for _, ticket := range file.Task.Tickets {
			require.NotEmpty(t, strings.TrimSpace(ticket.Prompt))
		}
		_, err = json.Marshal(file.Task)
		require.NoError(t, err)
	})
}
