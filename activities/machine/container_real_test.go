//go:build real

package machine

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

// startOnDocker starts a trial's machine for a task that has no image of its own.
func startOnDocker(t *testing.T, access Access) *Machine {
	image := os.Getenv("NIGHTLAB_TEST_BUSYBOX_IMAGE")
	require.NotEmpty(t, image, "run this test through scripts/with-docker")
	lab, err := notebook.Create(t.TempDir())
	require.NoError(t, err)
	experiment := experiments.Experiment{Tasks: []tasks.Task{{}}, Sandbox: experiments.Sandbox{Kind: "docker", Image: image}}
	host, err := NewHost(lab, experiment, func(notice string) { t.Log(notice) })
	require.NoError(t, err)
	origin, err := host.Prepare(t.Context(), tasks.Task{})
	require.NoError(t, err)
	machine, err := host.Create("trial", origin, origin.Prepared)
	require.NoError(t, err)
	t.Cleanup(machine.Discard)
	require.NoError(t, machine.Start(t.Context(), access))
	return machine
}

func TestCheckpointImagesDoNotPileUp(t *testing.T) {
	machine := startOnDocker(t, Access{})
	engine, err := machine.host.engine()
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
		require.NoError(t, machine.RunAll(t.Context(), "", []string{"test -d .git && echo >>/etc/log"}, 0))
		_, err := machine.Snapshot()
		require.NoError(t, err)
		made = append(made, machine.Image)
	}
	require.Equal(t, made[2:], kept())
	_, err = machine.Seal()
	require.NoError(t, err)
	machine.Discard()
	require.Equal(t, made[3:], kept())
}

func TestAContainerReachesAnAllowedHost(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "served") }))
	defer server.Close()
	machine := startOnDocker(t, Access{Hosts: hostlist.List{server.Listener.Addr().String()}})
	result, err := machine.Run(t.Context(), sandbox.Command{Script: `wget -qO- "$1"`, Args: []string{server.URL}})
	require.NoError(t, err)
	require.Equal(t, sandbox.Result{Output: "served"}, result)
}
