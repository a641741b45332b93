//go:build real

package environment

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/hostlist"
)

// startOnDocker starts a trial's environment for a task that has no image of its own.
func startOnDocker(t *testing.T, access Access) *Environment {
	image := os.Getenv("NIGHTLAB_TEST_BUSYBOX_IMAGE")
	require.NotEmpty(t, image, "run this test through scripts/with-docker")
	lab, err := notebook.Create(t.Context(), t.TempDir())
	require.NoError(t, err)
	experiment := experiments.Experiment{Tasks: []tasks.Task{{}}, Sandbox: experiments.Sandbox{Kind: "docker", Image: image}}
	host, err := NewHost(lab, experiment, func(notice string) { t.Log(notice) })
	require.NoError(t, err)
	origin, err := host.Prepare(t.Context(), tasks.Task{})
	require.NoError(t, err)
	env, err := host.Create("trial", origin, origin.Prepared)
	require.NoError(t, err)
	t.Cleanup(env.Discard)
	require.NoError(t, env.Start(t.Context(), access))
	return env
}

func TestCheckpointImagesDoNotPileUp(t *testing.T) {
	env := startOnDocker(t, Access{})
	engine, err := env.host.engine()
	require.NoError(t, err)
	var made []string
	kept := func() (images []string) {
		for _, image := range made {
			if _, err := engine.Find(t.Context(), image); err == nil {
				images = append(images, image)
			}
		}
		return images
	}
	for range 4 {
		require.NoError(t, env.RunAll(t.Context(), "", []string{"test -d .git && echo >>/etc/log"}, 0))
		_, err := env.Snapshot()
		require.NoError(t, err)
		made = append(made, env.Image)
	}
	require.Equal(t, made[2:], kept())
	_, err = env.Seal()
	require.NoError(t, err)
	env.Discard()
	require.Equal(t, made[3:], kept())
}

func TestAContainerReachesAnAllowedHost(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "served") }))
	defer server.Close()
	env := startOnDocker(t, Access{Hosts: hostlist.List{server.Listener.Addr().String()}})
	result, err := env.Run(t.Context(), sandbox.Command{Script: `wget -qO- "$1"`, Args: []string{server.URL}})
	require.NoError(t, err)
	require.Equal(t, sandbox.Result{Output: "served"}, result)
}
