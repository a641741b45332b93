package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhatNoSandboxHereCanDoIsRefusedBeforeAnySpend(t *testing.T) {
	for name, c := range map[string]struct {
		sandbox, keys string
		code          int
	}{
		"no engine":        {"auto", "image: ruby:3.4", 1},
		"image on native":  {"native", "image: ruby:3.4", 2},
		"limits on none":   {"none", "limits: {pids: 100}", 2},
		"user, no image":   {"auto", "user: dev", 2},
		"docker, no image": {"docker", "", 2},
		"bad image":        {"auto", "image: Ruby 3", 2},
		"no Dockerfile":    {"auto", "dockerfile: Dockerfile", 2},
		"both":             {"auto", "image: ruby\ndockerfile: task.yaml", 2},
		"bad workdir":      {"auto", "workdir: app", 2},
		"memory, no unit":  {"auto", "limits: {memory: 2048}", 2},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, files{
				"experiment.yaml":     "tasks: [tasks/*]\nagent: nop\narms: {control: {}}\nsandbox: {kind: " + c.sandbox + "}\n",
				"tasks/one/task.yaml": c.keys + "\ntickets: [{prompt: Do it., checks: [{name: done, run: test -e done}]}]\n",
			})
			socket := shortDir(t) + "/no.sock"
			p.env = append(p.env, "DOCKER_HOST=unix://"+socket)
			p.golden(name, strings.ReplaceAll(p.run(c.code).failure(), socket, "{{socket}}"))
		})
	}
}

// shortDir leaves room for a socket's name, which t.TempDir may not.
func shortDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/tmp", "nightlab-")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.Remove(dir)) })
	return dir
}
