package tasks

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzTaskFile(f *testing.F) {
	f.Add(oneTicket + "start: [{run: a, ready: b}]\nallow_hosts: {agent: [a.test]}\nrestore: [test]\nscope: ['*.go']\nimage: bash:5\nlimits: {cpus: 1, memory: 1GB}")
	f.Add("base: 0.5\ntickets:\n- prompt: A.\n  checks: [{name: a, run: b, until: 1, report: r.xml, tests: [{match: 'a*', weight: 1}]}]\n- {file: task.yaml, relevant: [a], checks: [{name: c, run: d}]}")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if strings.ContainsAny(text, `/\`) || strings.Contains(text, "..") {
			return // a path could lead out of the folder
		}
		require.NoError(t, os.WriteFile(filepath.Join(dir, FileName), []byte(text), 0o600))
		file, err := Read(dir)
		if err != nil {
			require.Regexp(t, `^/.*task.yaml:\d+: `, err.Error())
			return
		}
		require.NotEmpty(t, file.Task.Tickets)
		_, err = json.Marshal(file.Task)
		require.NoError(t, err)
	})
}

func FuzzAScoreIsFromZeroToOne(f *testing.F) {
	f.Add("reward.txt", "0.5\n", `{"checks": {"a": "pass"}, "grading": {"base_credit": 0.6, "points": {"a": 3, "b": 1e300}}}`)
	f.Add("reward.json", `{"reward": 1, "other": 7}`, "{}")
	f.Fuzz(func(t *testing.T, name, reward, credit string) {
		if verdict, err := ReadVerifierResult(name, reward); err == nil && verdict.AddCredit(credit) == nil {
			require.True(t, verdict.Score >= 0 && verdict.Score <= 1, verdict.Score)
		}
	})
}
