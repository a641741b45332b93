//go:build cluster

package e2e

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	ladderSteps = 4
	ladderTurns = 2 * (ladderSteps + 1) // of one trial
	twoArms     = "arms: {control: {}, careful: {prompt: {append: Take care.}}}\n"
)

// ladders are tasks of two tickets, which pass only if each command ran once and in order.
// The control scores the task's base, and an arm that is told to take care scores 1.
func ladders(tasks int, delay time.Duration, settings string) files {
	script := "behaviours:\n"
	for _, b := range [][3]string{{"first", "one", "true"}, {"Take care", "two", "touch extra"}, {"second", "two", "true"}} {
		script += fmt.Sprintf("  - when: {ticket: %s}\n    delay: %s\n    steps:\n", b[0], delay)
		for step := 1; step <= ladderSteps; step++ {
			script += fmt.Sprintf("      - bash: echo %d >> %s; %s; echo rung-reached\n", step, b[1], b[2])
		}
	}
	all := files{"experiment.yaml": "{{common}}\nattempts: 1\n" + settings, "model.yaml": script}
	for task := 1; task <= tasks; task++ {
		all[fmt.Sprintf("tasks/t%d/task.yaml", task)] = fmt.Sprintf(`
base: %[2]g
tickets:
  - prompt: Climb the first ladder of t%[1]d.
    checks: [{name: one, run: seq %[3]d | cmp - one}]
  - prompt: Climb the second ladder of t%[1]d.
    checks: [{name: two, run: seq %[3]d | cmp - two}, {name: extra, run: test -e extra, weight: 1}]
`, task, ladderBase(task), ladderSteps)
	}
	return all
}

func ladderBase(task int) float64 { return float64(task) / 16 }

func ladderScores(tasks int) map[string]float64 {
	scores := map[string]float64{}
	for task := 1; task <= tasks; task++ {
		scores[fmt.Sprintf("t%d/control/1", task)] = ladderBase(task)
		scores[fmt.Sprintf("t%d/careful/1", task)] = 1
	}
	return scores
}

var ladderTask = regexp.MustCompile(`ladder of (t\d+)`)

// trial is the id of the ladder trial that made the call.
func (r request) trial() string {
	arm := "control"
	if strings.Contains(r.prompt, "Take care") {
		arm = "careful"
	}
	return fmt.Sprintf("experiment/%s/%s/1", ladderTask.FindStringSubmatch(r.prompt)[1], arm)
}

// rung counts a ladder trial's turns from 1 to ladderTurns.
func (r request) rung() int {
	if strings.Contains(r.prompt, "second") {
		return ladderTurns/2 + r.turn
	}
	return r.turn
}

func fromRung(rung int) func(request) bool {
	return func(call request) bool { return call.rung() >= rung }
}

// worker names the worker whose key the call had.
func (r request) worker() string { return gjson.Get(r.body, "worker").Str }

func keyOf(worker string) string { return fakeKey + "-" + worker }

// acceptWorkerKeys moves the model behind a front that notes in each call whose key it had.
func (m *model) acceptWorkerKeys() {
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, known := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "+keyOf(""))
		body, err := io.ReadAll(r.Body)
		if err == nil {
			body, err = sjson.SetBytes(body, "worker", name)
		}
		if err != nil || !known {
			http.Error(w, "Incorrect API key", http.StatusUnauthorized)
			return
		}
		r.Header.Set("Authorization", "Bearer "+fakeKey)
		r.Body = io.NopCloser(bytes.NewReader(body))
		m.ServeHTTP(w, r)
	}))
	m.t.Cleanup(front.Close)
	m.url = front.URL + "/v1"
}

// dam is a hold whose condition can change while calls wait at it.
type dam struct {
	mu      sync.Mutex
	fits    func(request) bool
	changed chan struct{}
	waiting map[*request]bool
}

func (m *model) dam(fits func(request) bool) *dam {
	d := &dam{fits: fits, changed: make(chan struct{}), waiting: map[*request]bool{}}
	m.intercept(func(call request, _ http.ResponseWriter, r *http.Request) bool {
		defer d.forget(&call)
		for changed := d.admit(&call); changed != nil; changed = d.admit(&call) {
			select {
			case <-changed:
			case <-r.Context().Done():
				return true
			}
		}
		return false
	})
	return d
}

// admit gives nil if the call may pass, or else what to wait for.
func (d *dam) admit(call *request) <-chan struct{} {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.fits(*call) {
		return nil
	}
	d.waiting[call] = true
	return d.changed
}

func (d *dam) forget(call *request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.waiting, call)
}

func (d *dam) holdOnly(fits func(request) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	close(d.changed)
	d.fits, d.changed = fits, make(chan struct{})
}

func (d *dam) open() { d.holdOnly(func(request) bool { return false }) }

// held lists the calls that wait now, and will go on waiting.
func (d *dam) held() (calls []request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for call := range d.waiting {
		if d.fits(*call) {
			calls = append(calls, *call)
		}
	}
	return calls
}

// await returns the calls that wait, once there are enough.
func (d *dam) await(run *process, count int) (calls []request) {
	run.t.Helper()
	run.until(fmt.Sprint(count, " held model calls"), func() bool { calls = d.held(); return len(calls) >= count })
	return calls
}

func (d *dam) awaitNone(t testing.TB) {
	t.Helper()
	eventually(t, "the held calls to be dropped", func() bool { return len(d.held()) == 0 })
}

func distinct(calls []request, name func(request) string) []string {
	return slices.Compact(slices.Sorted(slices.Values(lists.Map(calls, name))))
}

// mostAtOnce is the greatest number of ladder trials that were between their first call and their last.
func mostAtOnce(calls []request) (most int) {
	going := map[string]bool{}
	for _, call := range calls {
		going[call.trial()] = true
		most = max(most, len(going))
		if call.rung() == ladderTurns {
			delete(going, call.trial())
		}
	}
	return most
}

// requireAccounts checks the records against the server's own count, and gives the calls shown as lost.
func requireAccounts(t testing.TB, all trials, calls []request) (lost int) {
	t.Helper()
	var billed, once, recorded, largest int
	seen := map[string]bool{}
	for _, call := range calls {
		tokens, key := call.input+call.output, fmt.Sprint(call.conversation, call.turn)
		if tokens > 0 && !seen[key] {
			seen[key], once = true, once+tokens
		}
		billed, largest = billed+tokens, max(largest, tokens)
	}
	for _, trial := range all {
		lost, recorded = lost+trial.LostRequests, recorded+*trial.InputTokens+*trial.OutputTokens
		recorded += trial.Discarded.InputTokens + trial.Discarded.OutputTokens
	}
	require.GreaterOrEqual(t, recorded, once, "every turn is counted")
	require.LessOrEqual(t, recorded, billed, "no reply is counted twice")
	require.LessOrEqual(t, billed-recorded, lost*largest, "only calls shown as lost are left out")
	return lost
}
