//go:build cluster

package e2e

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/bucket/buckettest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// TestCluster gives each case a lab and workers of its own, on servers that they share.
func TestCluster(t *testing.T) {
	shared := startTemporal(t)
	for name, test := range map[string]func(*testing.T, *temporalServer){
		"kill, freeze and restart": survivesAKillAFreezeAndARestart,
		"dropped turns":            paysForTheTurnsThatATakeoverDrops,
		"hangup":                   worksOnAfterAHangupUnderNohup,
		"drain":                    drainsWithoutRepeatingACall,
		"bucket outage":            losesNothingToABucketOutage,
		"slots":                    keepsTrialsOnTheirWorkerAndWithinItsSlots,
		"labels":                   sendsALabelledArmToItsWorker,
		"model concurrency":        limitsAModelOverAllWorkers,
		"dollar budget":            keepsADollarBudgetOverAllWorkers,
		"time budget":              keepsATimeBudgetOverAllWorkers,
		"detach":                   detachesAndAttaches,
		"pause and cancel":         pausesResumesAndCancels,
		"sequential":               stopsASequentialDesign,
		"fork":                     forksFromAnotherWorkersControl,
		"stored work":              showsForksRegradesAndFreesWhatWorkersStored,
		"broken task":              refusesABrokenTaskBeforeAnySpend,
		"missing key":              namesTheWorkerThatLacksAKey,
		"secrets and TLS":          keepsSecretsOnTheWorkersBehindTLS,
		"many pauses":              pausesAnOutsideAgentOftenWithoutGivingUp,
		"pages and follow":         showsTrialsUnderWayUntilTheWorkflowIsLost,
		"histories":                replaysItsHistories,
		"metrics and logs":         showsItsWorkInMetricsLogsAndTemporal,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, shared)
		})
	}
}

// cluster is a project whose commands go to Temporal and a bucket. Its user has no model key.
type cluster struct {
	*project
	temporal *temporalServer
	bucket   *bucket.Bucket
}

func newCluster(t testing.TB, temporal *temporalServer, content files) *cluster {
	c := &cluster{project: newProject(t, nil), temporal: temporal, bucket: buckettest.Open(t)}
	c.model.acceptWorkerKeys()
	c.write(content)
	_, reach := buckettest.New(t)
	c.env = slices.Concat(
		slices.DeleteFunc(c.env, func(variable string) bool { return strings.HasPrefix(variable, "E2E_KEY=") }), reach,
		[]string{"NIGHTLAB_LAB=" + c.bucket.URL(), "TEMPORAL_ADDRESS=" + temporal.address, "TEMPORAL_CONFIG_FILE=" + temporal.home.path("temporal.toml")},
	)
	return c
}

// variable reads the project's environment, in which the last value wins.
func (p *project) variable(name string) (value string) {
	for _, variable := range p.env {
		if rest, found := strings.CutPrefix(variable, name+"="); found {
			value = rest
		}
	}
	return value
}

// stored lists the keys in a folder of the lab.
func (c *cluster) stored(dir string) (keys []string) {
	require.NoError(c.t, c.bucket.Walk(c.t.Context(), dir, func(object bucket.Object) error {
		keys = append(keys, object.Key)
		return nil
	}))
	return keys
}

func (c *cluster) records() []string { return c.stored("experiments/experiment/trials") }

func (c *cluster) read(key string) string {
	object, err := c.bucket.Open(c.t.Context(), key)
	require.NoError(c.t, err)
	text, err := io.ReadAll(object)
	require.NoError(c.t, err)
	require.NoError(c.t, object.Close())
	return string(text)
}

func (c *cluster) callsOf(w *worker) []request {
	return lists.Filter(c.model.requests(), func(call request) bool { return call.worker() == w.name })
}

// requireUndisturbed checks finished ladders: the right scores, and no reply paid for twice.
func (c *cluster) requireUndisturbed(tasks int) {
	c.t.Helper()
	all := c.trials()
	require.Equal(c.t, ladderScores(tasks), all.scores())
	require.Len(c.t, c.records(), 2*tasks)
	require.Equal(c.t, 2*tasks*ladderTurns, c.model.count())
	require.Zero(c.t, requireAccounts(c.t, all, c.model.requests()))
}

// worker is `nightlab worker`, with its folder, home and temporary files in dir.
type worker struct {
	*process
	name, dir, logFile, listens string
}

// worker starts one that has a model key of its own.
func (c *cluster) worker(name string, flags ...string) *worker {
	return c.workerWith([]string{"E2E_KEY=" + keyOf(name)}, name, flags...)
}

func (c *cluster) threeWorkers(flags ...string) []*worker {
	return lists.Map([]string{"alpha", "beta", "gamma"}, func(name string) *worker { return c.worker(name, flags...) })
}

func (c *cluster) workerWith(env []string, name string, flags ...string) *worker {
	w := &worker{name: name, dir: c.t.TempDir(), logFile: filepath.Join(c.t.TempDir(), "log"), listens: unusedAddress(c.t)}
	require.NoError(c.t, os.WriteFile(w.logFile, nil, 0o644))
	machine := &project{t: c.t, dir: w.dir}
	for _, folder := range []string{"home", "tmp"} {
		require.NoError(c.t, os.Mkdir(machine.path(folder), 0o755))
	}
	machine.env = slices.Concat(c.env, env, []string{"HOME=" + machine.path("home"), "TMPDIR=" + machine.path("tmp"), "NIGHTLAB_LAB=", "TEMPORAL_ADDRESS="})
	// The log goes to a file, so that it can be read while the worker runs. nohup is as a user might start it.
	w.process = machine.launch("sh", append([]string{
		"-c", `exec nohup "$@" 2>>"$0"`, w.logFile, binary, "worker", "--temporal", c.variable("TEMPORAL_ADDRESS"),
		"--lab", c.bucket.URL(), "--dir", "lab", "--name", name, "--listen", w.listens,
	}, flags...)...)
	c.t.Cleanup(func() {
		if c.t.Failed() {
			c.t.Logf("worker %s:\n%s", name, w.log())
		}
	})
	w.until("the worker to be ready", func() bool { return len(w.logged("worker ready")) > 0 })
	return w
}

func (w *worker) log() string {
	text, err := os.ReadFile(w.logFile)
	require.NoError(w.t, err)
	return string(text)
}

// logged lists the log's lines with the given message.
func (w *worker) logged(message string) (lines []gjson.Result) {
	for text := range strings.Lines(w.log()) {
		if line := gjson.Parse(text); line.Get("msg").Str == message {
			lines = append(lines, line)
		}
	}
	return lines
}

func (w *worker) signal(signal syscall.Signal) { require.NoError(w.t, w.cmd.Process.Signal(signal)) }

func (w *worker) freeze() {
	w.signal(syscall.SIGSTOP)
	w.until("the worker to freeze", func() bool {
		now, _ := inspect(strconv.Itoa(w.cmd.Process.Pid))
		return now.state == "T"
	})
}
