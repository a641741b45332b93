package harbor

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/configfile"
)

func FuzzTaskFile(f *testing.F) {
	f.Add("[task]\nname = 'a/b'\n[environment]\ncpus = 1\nmemory = '2G'\nenv.A = '${B:-c}'\nhealthcheck = {command = 'true', retries = 2}\n[verifier]\ntimeout_sec = 1.5\n")
	f.Add("[[steps]]\nname = 'one'\nmin_reward = {a = 1}\n[steps.agent]\nuser = 0\n[metadata]\ntags = ['a', [1], {b = 1979-05-27}]\n")
	dir := writeTask(f, files{"steps/one/instruction.md": "Work.\n"})
	f.Fuzz(func(t *testing.T, text string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, fileName), []byte(text), 0o600))
		file, err := Format{}.Read(dir, "")
		if err != nil {
			require.ErrorAs(t, err, new(*configfile.Error))
			return
		}
		require.NotEmpty(t, file.Task.Tickets)
		_, err = json.Marshal(file.Task)
		require.NoError(t, err)
	})
}
