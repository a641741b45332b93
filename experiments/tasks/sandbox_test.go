package tasks

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/hostlist"
)

func readKeys(t *testing.T, keys, checkKeys string) (Task, error) {
	dir := t.TempDir()
	text := keys + "\ntickets: [{prompt: Go., checks: [{name: a, run: b, " + checkKeys + "}]}]"
	require.NoError(t, os.WriteFile(filepath.Join(dir, FileName), []byte(text), 0o644))
	file, err := Read(dir)
	if err != nil {
		return Task{}, err
	}
	return file.Task, nil
}

func TestHostsAndServicesInDigests(t *testing.T) {
	read := func(keys string) Task {
		task, err := readKeys(t, keys, "")
		require.NoError(t, err)
		task.Network = task.Network.Over(Network{})
		text, err := json.Marshal(task)
		require.NoError(t, err)
		var stored Task
		require.NoError(t, json.Unmarshal(text, &stored))
		require.Equal(t, task, stored)
		return task
	}
	plain, checks := read(""), read("allow_hosts: {checks: a.test}")
	require.Equal(t, plain.Digest(), read("allow_hosts: {setup: all, agent: []}").Digest())
	require.Equal(t, read("allow_hosts: [B.test, a.test]").Digest(), read("allow_hosts: {agent: [a.test, b.test]}").Digest())
	require.Equal(t, plain.WorkDigest(), checks.WorkDigest())
	require.NotEqual(t, plain.Digest(), checks.Digest())
	for _, keys := range []string{"allow_hosts: a.test", "allow_hosts: {setup: []}", "start: db", "start: [{run: db, ready: ping}]"} {
		require.NotEqual(t, plain.WorkDigest(), read(keys).WorkDigest(), keys)
	}
}

func TestATasksPhaseWinsOverTheExperiments(t *testing.T) {
	list := hostlist.List{"a.test"}
	require.Equal(t, Network{Checks: list}, Network{Agent: hostlist.List{}}.Over(Network{Agent: list, Checks: list}))
}

func TestMistakesInHostsServicesAndReports(t *testing.T) {
	for want, keys := range map[string][2]string{
		`:1: "https://a.test" cannot be allowed`: {`allow_hosts: ["https://a.test"]`},
		":1: nothing says when the service":      {"start: [{run: db}]"},
		":2: nothing says which tests":           {"", "report: r.xml"},
		"relative to the workspace":              {"", "report: ../r.xml, tests: [a]"},
		"already listed":                         {"", "report: r.xml, tests: [a, a]"},
		`remove "required" or "weight"`:          {"", "report: r.xml, tests: [{name: a, weight: 1, required: true}]"},
	} {
		_, err := readKeys(t, keys[0], keys[1])
		require.ErrorContains(t, err, want)
	}
}
