//go:build cluster

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestClusterFaults(t *testing.T) {
	shared := startTemporal(t)
	for name, test := range map[string]func(*testing.T, *temporalServer){
		"cut off from the bucket": goesOnWithoutAWorkerThatLostTheBucket,
		"lost folder":             goesOnAfterLosingItsFolder,
		"full disk":               emptiesItsCachesAndLeavesAFullDiskAlone,
		"work never stored":       stopsPayingForWorkThatIsNeverStored,
		"embeddings outage":       waitsOutAnEmbeddingsOutage,
		"interrupted suite":       runsAnInterruptedSuiteAgain,
		"missing folder":          namesTheWorkerThatLacksAFolder,
		"exclusive check":         keepsOtherExperimentsFromAnExclusiveCheck,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, shared)
		})
	}
}

// The first worker holds the workflows, whose steps need the bucket too.
// It is denied access, since an outage would take minutes to outlast its retries.
func goesOnWithoutAWorkerThatLostTheBucket(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(1, 0, twoArms))
	var denied atomic.Bool
	first := c.refusedWorker("first", http.StatusForbidden, func([]byte) bool { return denied.Load() })
	dam, run := c.model.dam(fromRung(3)), c.start(takeover)
	dam.await(run, 2)
	denied.Store(true)
	c.worker("second")
	c.nightlab("pause").exits(0)
	run.until("the other worker to store the pause", func() bool { return c.status().State == "paused" })
	denied.Store(false)
	dam.open()
	c.nightlab("resume").exits(0)
	run.exits(0)
	require.Equal(t, ladderScores(1), c.trials().scores())
	first.until("the worker to come back", func() bool { return len(first.logged("worker ready")) == 2 })
}

func goesOnAfterLosingItsFolder(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(3, 0, "concurrency: 2\n"+twoArms))
	only := c.worker("only")
	dam, run := c.model.dam(fromRung(3)), c.start()
	dam.await(run, 2)
	require.NoError(t, os.Rename(filepath.Join(only.dir, "lab"), filepath.Join(only.dir, "lost")))
	dam.open()
	run.exits(0)
	require.Equal(t, ladderScores(3), c.trials().scores())
}

func emptiesItsCachesAndLeavesAFullDiskAlone(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(1, 0, twoArms))
	c.env = append(c.env, "E2E_KEY="+keyOf("small"))
	small := &worker{dir: t.TempDir(), logFile: c.path("log")}
	c.write(files{"log": ""})
	small.process = c.launch("unshare", "-rm", "sh", "-c",
		`mount -t tmpfs -o size=270m none "$1" && exec "$2" worker --dir "$1" 2>>"$0"`, small.logFile, small.dir, binary)
	awaitShift := func(number int) {
		small.until("the worker to be ready", func() bool { return len(small.logged("worker ready")) == number })
	}
	awaitShift(1)
	labs, err := filepath.Glob(fmt.Sprintf("/proc/%d/root%s/lab-*", small.cmd.Process.Pid, small.dir))
	require.NoError(t, err)
	cached, foreign, bulk := filepath.Join(labs[0], "objects/objects/bulk"), filepath.Join(labs[0], "../bulk"), make([]byte, 20<<20)

	require.NoError(t, os.WriteFile(cached, bulk, 0o644))
	awaitShift(2)
	require.NoFileExists(t, cached)

	require.NoError(t, os.WriteFile(foreign, bulk, 0o644))
	small.until("the worker to rest", func() bool { return len(small.logged("worker resting")) >= 2 })
	run := c.start()
	require.Never(t, func() bool { return len(small.logged("trial taken")) > 0 }, 3*time.Second, 100*time.Millisecond)
	require.NoError(t, os.Remove(foreign))
	run.exits(0)
	c.requireUndisturbed(1)
}

// refusedWorker starts one whose bucket answers with status to the requests whose body fits.
func (c *cluster) refusedWorker(name string, status int, fits func(body []byte) bool) *worker {
	target, err := url.Parse(c.variable("AWS_ENDPOINT_URL"))
	require.NoError(c.t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || fits(body) {
			w.WriteHeader(status)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		forward.ServeHTTP(w, r)
	}))
	c.t.Cleanup(server.Close)
	return c.workerWith([]string{"E2E_KEY=" + keyOf(name), "AWS_ENDPOINT_URL=" + server.URL}, name)
}

func stopsPayingForWorkThatIsNeverStored(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(1, 0, twoArms))
	var refusing atomic.Bool
	refusing.Store(true)
	only := c.refusedWorker("only", http.StatusPreconditionFailed, func(body []byte) bool {
		return refusing.Load() && bytes.Contains(body, []byte(`"event":"reply"`))
	})
	run := c.start()
	run.until("the trials to be given up", func() bool {
		require.LessOrEqual(t, c.model.count(), 2*11)
		return len(c.records()) == 2
	})
	run.exits(3)
	require.Contains(t, c.nightlab("trials", "--format", "json").exits(0).stdout, "from the same snapshot")
	require.InDelta(t, c.model.paid(), only.metric("nightlab_model_dollars_total"), 1e-9, "budgets count the replies that were not stored")

	refusing.Store(false)
	c.run(0)
	require.Equal(t, ladderScores(1), c.trials().scores())
}

// The outage begins once the run is under way, before the worker meets the second task.
func waitsOutAnEmbeddingsOutage(t *testing.T, temporal *temporalServer) {
	var down atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); down.Load() && strings.Contains(string(body), `["ready"]`) {
			http.Error(w, "restarting", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, `{"data": [{"index": 0, "embedding": [1, 0]}]}`)
	}))
	t.Cleanup(server.Close)
	arms := "concurrency: 1\narms: {control: {docs: {path: manual, embeddings: {url: " + server.URL + ", id: e}}}}\n"
	c := newCluster(t, temporal, ladders(2, 0, arms).with(files{"manual/rungs.md": "# Rungs\n\nHold on.\n"}))
	c.worker("only")
	dam, run := c.model.dam(anyCall), c.start()
	dam.await(run, 1)
	down.Store(true)
	dam.open()
	run.exits(0)
	require.Len(t, c.trials().scores(), 2)
}

func runsAnInterruptedSuiteAgain(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(1, 0, "arms: {control: {}}\n"))
	c.edit("tasks/t1/task.yaml", "tickets:", "test: '{{gate}} suite'\ntickets:")
	first := c.worker("first", "--drain=0")
	gate, run := c.shut("suite"), c.start("--no-check")
	gate.await(first.process)
	first.stop(syscall.SIGTERM)
	gate.open()
	second := c.worker("second")
	run.exits(0)
	require.Len(t, second.logged("ticket graded"), 2)
	require.NotContains(t, c.read(c.records()[0]), `"fault"`)
}

func namesTheWorkerThatLacksAFolder(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(1, 0, twoArms).with(files{"data/kept": ""}))
	c.edit("experiment.yaml", "read_only: [", "read_only: [data, ")
	c.run(0, "--detach")
	require.NoError(t, os.RemoveAll(c.path("data")))
	only := c.worker("only")
	only.until("the run to end", func() bool { return !c.status().State.Live() })
	require.Regexp(t, "on the worker only: .*data, which sandbox.read_only names", c.status().Cause)
	require.Zero(t, c.model.count())
}

func keepsOtherExperimentsFromAnExclusiveCheck(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(1, 0, twoArms).with(files{
		"timed/experiment.yaml":   "{{common}}\nname: timed\nattempts: 1\narms: {control: {}}\n",
		"timed/tasks/t/task.yaml": "tickets: [{prompt: Climb the first ladder of t9., checks: [{name: fast, run: 'true', exclusive: true}]}]",
	}))
	only := c.worker("only")
	dam, run := c.model.dam(func(call request) bool { return !strings.Contains(call.prompt, "t9") }), c.start()
	dam.await(run, 2)
	timed := c.nightlab("run", "timed/experiment.yaml", "--no-check")
	timed.until("its agent to finish", func() bool { return c.model.count() == 2+ladderTurns/2 })
	require.Never(t, func() bool { return len(only.logged("ticket graded")) > 0 }, 3*time.Second, 100*time.Millisecond)
	dam.open()
	timed.exits(0)
	run.exits(0)
}
