package harbor

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

const (
	makeLogs = `mkdir -p /logs/agent /logs/verifier /logs/artifacts && chmod 777 /logs/agent /logs/verifier /logs/artifacts`

	// Output goes to a file, so that a server that the script leaves running can still write.
	runSolution = `/solution/solve.sh >/logs/agent/oracle.txt 2>&1 || echo "solve.sh ended with exit code $?"
cat /logs/agent/oracle.txt`

	// The wait for tee is bounded, since a server that the script leaves running keeps its input open.
	runTests = `exec 3> >(tee /logs/verifier/test-stdout.txt)
/tests/test.sh >&3 2>&1 3>&-
exec 3>&-
for _ in {1..50}; do kill -0 $! 2>/dev/null || break; sleep 0.02; done`

	pollHealth = `failures=0
until timeout %s bash -c %s; do
	if ((SECONDS < %s)); then sleep %s; continue; fi
	((++failures < %d)) || exit %d
	sleep %s
done`
)

func solveStep(files []tasks.Placement, env []tasks.Variable, limit time.Duration) *tasks.Step {
	return &tasks.Step{Name: "solve.sh", Files: files, Run: runSolution, Env: env, Timeout: limit}
}

func verifierOf(own phases, files []tasks.Placement) *tasks.Verifier {
	return &tasks.Verifier{
		Step: tasks.Step{
			Name: "test.sh", Folders: []string{"/logs/verifier"}, Files: files, Run: runTests,
			Env: own.verifierEnv, User: own.verifierUser, Timeout: own.verifierTime,
		},
		Before: own.collect, Live: true,
		Rewards: []string{"/logs/verifier/reward.json", "/logs/verifier/reward.txt"}, Report: "/logs/verifier/ctrf.json",
	}
}

// collectStep reads one [[verifier.collect]], whose failure does not stop grading.
func (r *reader) collectStep(t value) tasks.Step {
	if service := r.Text(t.Get("service")); service != "" && service != mainService {
		r.unsupported(t.Get("service"), fmt.Sprintf("the Compose service %.60q", service))
	}
	return tasks.Step{
		Name: "verifier.collect", User: cmp.Or(r.user(t), tasks.ImageUser),
		Run: fmt.Sprintf("timeout %s bash -c %s || true", roundUp(r.timeout(t, 60).Seconds()), tasks.Quote(r.Required(t.Get("command")))),
	}
}

// health is a health check. Its times are in seconds.
type health struct {
	command                                       string
	timeout, interval, startPeriod, startInterval float64
	retries                                       int
}

// readHealth gives nil if owner has no health check.
func (r *reader) readHealth(owner value) *health {
	if !owner.Get("healthcheck").IsSet() {
		return nil
	}
	const day = 24 * 60 * 60
	t := r.table(owner.Get("healthcheck"), "command", "interval_sec", "retries", "start_interval_sec", "start_period_sec", "timeout_sec")
	return &health{
		command: r.Required(t.Get("command")), timeout: r.Number(t.Get("timeout_sec"), 30, 0.001, day), interval: r.Number(t.Get("interval_sec"), 5, 0, day),
		startPeriod: r.Number(t.Get("start_period_sec"), 0, 0, day), startInterval: r.Number(t.Get("start_interval_sec"), 5, 0, day),
		retries: max(1, int(r.Number(t.Get("retries"), 3, 0, 10_000))),
	}
}

// steps polls the check until it passes or runs out of retries.
func (h *health) steps(user string, mustPass bool) []tasks.Step {
	if h == nil {
		return nil
	}
	giveUp := 0
	if mustPass {
		giveUp = 1
	}
	longest := h.startPeriod + h.startInterval + float64(h.retries+1)*(h.timeout+h.interval+1)
	return []tasks.Step{{
		Name: "the health check " + h.command, User: user, Timeout: seconds(longest) + time.Minute,
		Run: fmt.Sprintf(pollHealth, roundUp(h.timeout), tasks.Quote(h.command), roundUp(h.startPeriod),
			decimal(h.startInterval), h.retries, giveUp, decimal(h.interval)),
	}}
}

// roundUp formats a whole number, since bash and BusyBox take no fractions.
func roundUp(number float64) string { return decimal(math.Ceil(number)) }

func decimal(number float64) string { return strconv.FormatFloat(number, 'f', -1, 64) }
