package environment

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/bucket/buckettest"
)

// newWorker joins the lab at url with a folder of its own.
func newWorker(t testing.TB, url string, settings experiments.Sandbox) *Host {
	lab, err := notebook.CreateIn(t.Context(), url, t.TempDir())
	require.NoError(t, err)
	host, err := NewHost(lab, experiments.Experiment{Name: "e", Tasks: []tasks.Task{{}}, Sandbox: settings}, func(notice string) { t.Log(notice) })
	require.NoError(t, err)
	return host
}

func TestWorkersAgreeOnTheFirstTrialsAnswer(t *testing.T) {
	url := buckettest.URL(t)
	for _, own := range []string{"1", "2"} {
		host := newWorker(t, url, experiments.Sandbox{Kind: "none"})
		origin, err := host.OriginAfter(t.Context(), tasks.Task{Requires: []string{"bash"}}, nil)
		require.NoError(t, err)
		env, err := host.Create("trial", origin, origin.Prepared)
		require.NoError(t, err)
		agreed, err := env.Agree("version", own)
		require.NoError(t, err)
		require.Equal(t, "1", agreed)
	}
}
