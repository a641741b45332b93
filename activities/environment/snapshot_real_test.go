//go:build real

package environment

import (
	"context"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/bucket/buckettest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

func newDockerWorker(t testing.TB, url string) *Host {
	image := os.Getenv("NIGHTLAB_TEST_BUSYBOX_IMAGE")
	require.NotEmpty(t, image, "run this test through scripts/with-docker")
	return newWorker(t, url, experiments.Sandbox{Kind: "docker", Image: image})
}

func startAt(t testing.TB, host *Host, name string, origin workspace.Origin, at filetree.ID) *Environment {
	env, err := host.Create(name, origin, at)
	require.NoError(t, err)
	t.Cleanup(env.Discard)
	require.NoError(t, env.Start(t.Context(), Access{}))
	return env
}

func outputOf(t testing.TB, env *Environment, script string) string {
	result, err := env.Run(t.Context(), sandbox.Command{Script: script})
	require.NoError(t, err)
	require.Zero(t, result.ExitCode, result.Output)
	return result.Output
}

// lose leaves the engine as another worker's would be, with none of the lab's images.
func lose(t testing.TB, env *Environment) {
	env.Discard()
	engine, err := env.host.engine()
	require.NoError(t, err)
	for range 2 { // a parent may be listed before its child
		engine.Release(context.Background(), repository(env.host.lab), func(string, string) bool { return true })
	}
	_, err = engine.Find(t.Context(), env.Image)
	require.ErrorIs(t, err, docker.ErrImageMissing)
}

func TestImagesTravelThroughTheBucket(t *testing.T) {
	url := buckettest.URL(t)
	task := tasks.Task{Setup: []string{"head -c 8000000 /dev/urandom >/etc/bulk; md5sum /etc/bulk >/etc/sum; touch /etc/doomed"}}
	first := newDockerWorker(t, url)
	origin, err := first.Prepare(t.Context(), task)
	require.NoError(t, err)
	env := startAt(t, first, "trial", origin, origin.Prepared)
	sum := outputOf(t, env, "cat /etc/sum")
	lose(t, env)

	second := newDockerWorker(t, url)
	fetched, err := second.Prepare(t.Context(), task)
	require.NoError(t, err)
	require.Equal(t, origin.Prepared, fetched.Prepared, "setup must not run again")
	env = startAt(t, second, "trial", origin, origin.Prepared)
	outputOf(t, env, "echo begun >/etc/log; rm /etc/doomed; echo edit >file")
	before := second.lab.Bucket.Traffic()
	checkpoint, err := env.Snapshot()
	require.NoError(t, err)
	require.Less(t, second.lab.Bucket.Traffic().BytesUp-before.BytesUp, int64(50_000), "the lower layers are stored once")
	require.True(t, env.BackingOff())
	lose(t, env)

	env = startAt(t, newDockerWorker(t, url), "trial", origin, checkpoint)
	outputOf(t, env, "echo ended >>/etc/log")
	sealed, err := env.Seal()
	require.NoError(t, err)
	lose(t, env)

	grader := newDockerWorker(t, url)
	env = startAt(t, grader, grader.ScratchName(), origin, sealed)
	require.Equal(t, sum+"begun\nended\nedit\n", outputOf(t, env, "md5sum /etc/bulk; cat /etc/log file; test ! -e /etc/doomed"))
}

// BenchmarkSendingAnImage changes one small file in an image of 1 GB.
func BenchmarkSendingAnImage(b *testing.B) {
	url := buckettest.URL(b)
	host := newDockerWorker(b, url)
	origin, err := host.Prepare(b.Context(), tasks.Task{Setup: []string{"head -c 1000000000 /dev/urandom >/etc/bulk"}})
	require.NoError(b, err)
	env := startAt(b, host, "trial", origin, origin.Prepared)
	before := host.lab.Bucket.Traffic()
	for b.Loop() {
		outputOf(b, env, "echo >>/etc/log")
		_, err := env.Snapshot()
		require.NoError(b, err)
	}
	after := host.lab.Bucket.Traffic()
	b.ReportMetric(float64(after.BytesUp-before.BytesUp)/float64(b.N), "B-up/op")
	b.ReportMetric(float64(after.Gets+after.Puts-before.Gets-before.Puts)/float64(b.N), "requests/op")
}
