package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhatNoSandboxHereCanDoIsRefusedBeforeAnySpend(t *testing.T) {
	for name, c := range map[string]struct {
		sandbox, keys, want string
		code                int
	}{
		"no engine":        {"auto", "image: ruby:3.4", "task one runs on docker, but no Docker engine answers", 1},
		"image on native":  {"native", "image: ruby:3.4", "sets image, which the native sandbox cannot honour", 2},
		"limits on none":   {"none", "limits: {pids: 100}", "sets limits, which the none sandbox cannot honour", 2},
		"user, no image":   {"auto", "user: dev", "sets user, which only a container can honour", 2},
		"docker, no image": {"docker", "", "sandbox: {image: IMAGE}", 2},
		"bad image":        {"auto", "image: Ruby 3", `task.yaml:1: "Ruby 3" is not the name of an image`, 2},
		"no Dockerfile":    {"auto", "dockerfile: Dockerfile", "there is no file", 2},
		"both":             {"auto", "image: ruby\ndockerfile: task.yaml", "not both", 2},
		"bad workdir":      {"auto", "workdir: app", "write an absolute path", 2},
		"memory, no unit":  {"auto", "limits: {memory: 2048}", "with its unit", 2},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, files{
				"experiment.yaml":     "tasks: [tasks/*]\nagent: nop\narms: {control: {}}\nsandbox: {kind: " + c.sandbox + "}\n",
				"tasks/one/task.yaml": c.keys + "\ntickets: [{prompt: Do it., checks: [{name: done, run: test -e done}]}]\n",
			})
			p.env = append(p.env, "DOCKER_HOST=unix://"+shortDir(t)+"/no.sock")
			require.Contains(t, p.run(c.code).stderr, c.want)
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
