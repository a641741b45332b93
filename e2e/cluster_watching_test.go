//go:build cluster

package e2e

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/api/temporalproto"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/api/workflowservice/v1"
	sdklog "go.temporal.io/sdk/log"
	sdkworker "go.temporal.io/sdk/worker"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/workflows"
)

// workflows lists the runs in a namespace.
func (c *cluster) workflows(namespace, query string) (all []*workflow.WorkflowExecutionInfo) {
	service := c.temporal.service(c.t)
	request := &workflowservice.ListWorkflowExecutionsRequest{Namespace: namespace, Query: query}
	for {
		page, err := service.ListWorkflowExecutions(c.t.Context(), request)
		require.NoError(c.t, err)
		all = append(all, page.GetExecutions()...)
		if request.NextPageToken = page.GetNextPageToken(); len(request.NextPageToken) == 0 {
			return all
		}
	}
}

func (c *cluster) history(namespace string, run *workflow.WorkflowExecutionInfo) *history.History {
	page, err := c.temporal.service(c.t).GetWorkflowExecutionHistory(c.t.Context(),
		&workflowservice.GetWorkflowExecutionHistoryRequest{Namespace: namespace, Execution: run.GetExecution()})
	require.NoError(c.t, err)
	require.Empty(c.t, page.GetNextPageToken())
	return page.GetHistory()
}

func (w *worker) get(path string) string {
	w.t.Helper()
	response, err := http.Get("http://" + w.listens + path)
	require.NoError(w.t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(w.t, err)
	require.NoError(w.t, response.Body.Close())
	require.Equal(w.t, http.StatusOK, response.StatusCode, string(body))
	return string(body)
}

// metric sums the series that begin with the prefix.
func (w *worker) metric(prefix string) (sum float64) {
	w.t.Helper()
	for line := range strings.Lines(w.get("/metrics")) {
		if strings.HasPrefix(line, prefix) {
			fields := strings.Fields(line)
			value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			require.NoError(w.t, err, line)
			sum += value
		}
	}
	return sum
}

// The only test in the other namespace, so every history there is its own.
func keepsSecretsOnTheWorkersBehindTLS(t *testing.T, temporal *temporalServer) {
	const apiKey = "made-up-temporal-key"
	c := newCluster(t, temporal, ladders(1, 0, twoArms))
	address, certificate := c.temporal.behindTLS(t, apiKey)
	c.env = append(c.env, "TEMPORAL_ADDRESS="+address, "TEMPORAL_NAMESPACE="+otherNamespace,
		"TEMPORAL_TLS_SERVER_CA_CERT_PATH="+certificate, "TEMPORAL_API_KEY=mistaken")
	require.Contains(t, c.run(2).stderr, "wrong API key")
	c.env = append(c.env, "TEMPORAL_API_KEY="+apiKey)
	only := c.worker("only")

	// Error messages do enter histories, and a server may quote the key in one.
	c.model.reject(fromRung(3), http.StatusUnauthorized, "Incorrect API key provided: "+keyOf(only.name))
	halted := c.run(1)
	c.model.intercept(nil)
	finished := c.run(0)
	require.Equal(t, ladderScores(1), c.trials().scores())

	texts := map[string]string{"the log": only.log(), "the output": halted.stdout + halted.stderr + finished.stdout + finished.stderr}
	eventually(t, "both runs to be listed", func() bool {
		return len(c.workflows(otherNamespace, "WorkflowId STARTS_WITH 'experiment/'")) >= 4
	})
	for _, run := range c.workflows(otherNamespace, "") {
		raw, err := c.history(otherNamespace, run).Marshal()
		require.NoError(t, err)
		for _, private := range []string{"Climb the", "Take care", "rung-reached"} {
			require.NotContains(t, string(raw), private, run.GetExecution().GetWorkflowId())
		}
		texts[run.GetExecution().String()] = string(raw)
	}
	for _, key := range c.stored("") {
		texts[key] = c.read(key)
	}
	for name, text := range texts {
		for _, secret := range []string{fakeKey, apiKey, c.variable("AWS_SECRET_ACCESS_KEY")} {
			require.False(t, strings.Contains(text, secret), "%s holds %s", name, secret)
		}
	}
}

func showsItsWorkInMetricsLogsAndTemporal(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(1, 0, "name: watched\n"+twoArms))
	only := c.worker("only", "--slots=3")
	only.get("/healthz")
	dam, run := c.model.dam(anyCall), c.start()
	dam.await(run, 2)
	require.Equal(t, []float64{3, 2}, []float64{only.metric("nightlab_slots "), only.metric("nightlab_slots_busy")})

	run.until("Temporal to list the trial", func() bool {
		query := "WorkflowId STARTS_WITH 'watched/t1/careful/' AND ExecutionStatus = 'Running'"
		listed := c.launch("temporal", "workflow", "list", "--query", query).exits(0).stdout
		return strings.Count(listed, "watched/t1/") == 1
	})
	dam.open()
	run.exits(0)

	require.Equal(t, 4.0, only.metric("nightlab_ticket_seconds_count"))
	require.Positive(t, only.metric("nightlab_bucket_requests_total"))
	var graded []string
	for _, line := range only.logged("ticket graded") {
		graded = append(graded, strings.Join([]string{line.Get("worker").Str, line.Get("trial").Str, line.Get("ticket").Raw}, " "))
	}
	slices.Sort(graded)
	require.Equal(t, []string{
		"only watched/t1/careful/1 1", "only watched/t1/careful/1 2", "only watched/t1/control/1 1", "only watched/t1/control/1 2",
	}, graded)
}

func showsTrialsUnderWayUntilTheWorkflowIsLost(t *testing.T, temporal *temporalServer) {
	const trial = "lost/t1/control/1"
	c := newCluster(t, temporal, ladders(1, 0, "name: lost\narms: {control: {}}\n"))
	only, dam := c.worker("only"), c.model.dam(anyCall)
	c.run(0, "--detach")
	dam.await(only.process, 1)
	require.Empty(t, c.trials())
	require.Contains(t, visit(c.nightlab(serveOnAFreePort...)).page("/"), "Under way")

	follow := c.nightlab("show", "--follow", trial)
	follow.until("the prompt", func() bool { return strings.Contains(follow.stdout.String(), "Climb the") })
	var running []*workflow.WorkflowExecutionInfo
	eventually(t, "the workflow to be listed", func() bool {
		running = c.workflows("default", "WorkflowId STARTS_WITH 'lost@'")
		return len(running) == 1
	})
	c.launch("temporal", "workflow", "terminate", "--workflow-id", running[0].GetExecution().GetWorkflowId()).exits(0)
	follow.exits(0)
	require.Equal(t, notebook.Interrupted, c.status().State)

	dam.open()
	c.nightlab("resume").exits(0)
	c.run(0)
	require.Equal(t, new(ladderScores(1)["t1/control/1"]), c.trials()[0].Score)
}

// These hold the machine's name.
var (
	processIdentity = regexp.MustCompile(`"identity":\s*"\d+@[^"]*"`)
	stickyQueue     = regexp.MustCompile(`"name":\s*"[^":]*:`)
)

// With -update, it also stores the histories, which the workflows' own tests replay.
func replaysItsHistories(t *testing.T, temporal *temporalServer) {
	paused := newCluster(t, temporal, ladders(1, 0, "name: fixed\nbudget: {experiment: {cost: 100}}\n"+twoArms))
	paused.worker("only")
	dam, run := paused.model.dam(fromRung(2)), paused.start()
	dam.await(run, 2)
	paused.nightlab("pause").exits(0)
	dam.open()
	paused.nightlab("resume").exits(0)
	run.exits(0)
	stopped := newCluster(t, temporal, contest)
	stopped.edit("experiment.yaml", "name: e", "name: stops")
	stopped.worker("only")
	stopped.run(0, "--no-check")

	for name, prefix := range map[string]string{"experiment": "fixed@", "experiment-trial": "fixed/", "sequential": "stops@", "sequential-trial": "stops/"} {
		var listed []*workflow.WorkflowExecutionInfo
		eventually(t, "the workflow to be listed", func() bool {
			listed = paused.workflows("default", "WorkflowId STARTS_WITH '"+prefix+"' AND ExecutionStatus = 'Completed'")
			return len(listed) > 0
		})
		events, replayer := paused.history("default", listed[0]), sdkworker.NewWorkflowReplayer()
		text, err := temporalproto.CustomJSONMarshalOptions{}.Marshal(events)
		require.NoError(t, err)
		replayer.RegisterWorkflow(workflows.Experiment)
		replayer.RegisterWorkflow(workflows.Trial)
		require.NoError(t, replayer.ReplayWorkflowHistory(sdklog.NewStructuredLogger(slog.New(slog.DiscardHandler)), events), name)
		if *update {
			text = stickyQueue.ReplaceAll(processIdentity.ReplaceAll(text, []byte(`"identity":"submitter"`)), []byte(`"name":"host:`))
			require.NoError(t, os.WriteFile(fmt.Sprintf("../workflows/testdata/v%d-%s.json", workflows.Version, name), text, 0o644))
		}
	}
}
