package e2e

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/scriptserver"
)

// model is a scripted model server on loopback. It records every call, so that a test can check the lab's figures.
type model struct {
	t   testing.TB
	url string

	mu          sync.Mutex
	script      func(request) http.Handler
	interceptor interceptor
	received    []request
}

// request is one call of the model.
type request struct {
	number        int    // among all calls, from 0
	conversation  string // one for each ticket of each trial
	turn          int    // from 1
	prompt, body  string
	at            time.Time
	input, output int // the tokens of the script's answer
}

// interceptor sees each call first, and reports whether it has dealt with it.
type interceptor func(call request, w http.ResponseWriter, r *http.Request) (handled bool)

func newModel(t testing.TB) *model {
	m := &model{t: t}
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL + "/v1"
	return m
}

func (m *model) setScript(text string) {
	m.t.Helper()
	script, err := scriptserver.Parse("model.yaml", []byte(text))
	require.NoError(m.t, err)
	m.setScriptFunc(func(request) http.Handler { return script })
}

// setScriptFunc chooses a script for each call.
func (m *model) setScriptFunc(script func(request) http.Handler) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script = script
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+fakeKey && r.Header.Get("X-Api-Key") != fakeKey {
		http.Error(w, "Incorrect API key", http.StatusUnauthorized)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil || r.Method != http.MethodPost {
		return
	}
	call := request{
		conversation: gjson.GetBytes(body, "prompt_cache_key").Str,
		turn:         len(gjson.GetBytes(body, `messages.#(role=="assistant")#`).Array()) + 1,
		prompt:       gjson.GetBytes(body, `messages.#(role=="user").content`).Str,
		body:         string(body),
		at:           time.Now(),
	}
	m.mu.Lock()
	script, intercept := m.script, m.interceptor
	call.number = len(m.received)
	m.received = append(m.received, call)
	m.mu.Unlock()
	if intercept != nil && intercept(call, w, r) {
		return
	}
	answer := httptest.NewRecorder()
	r.Body = io.NopCloser(bytes.NewReader(body))
	script(call).ServeHTTP(answer, r)
	m.bill(call.number, answer.Body.String())
	maps.Copy(w.Header(), answer.Header())
	_, _ = answer.Body.WriteTo(w) // the client may have been killed
}

func (m *model) bill(index int, stream string) {
	_, usage, _ := strings.Cut(stream, `"usage":`)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.received[index].input = int(gjson.Get(usage, "prompt_tokens").Int())
	m.received[index].output = int(gjson.Get(usage, "completion_tokens").Int())
}

// requests lists the calls so far, answered or not.
func (m *model) requests() []request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.received)
}

func (m *model) count() int { return len(m.requests()) }

// paid is what the server's answers cost at the project's price.
func (m *model) paid() (dollars float64) {
	for _, call := range m.requests() {
		dollars += float64(call.output) / 1000
	}
	return dollars
}

// intercept replaces the interceptor; nil removes it.
func (m *model) intercept(with interceptor) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.interceptor = with
}

func atTurn(turn int) func(request) bool {
	return func(call request) bool { return call.turn == turn }
}

func anyCall(request) bool { return true }

// reject answers the calls that fit with an error.
func (m *model) reject(fits func(request) bool, status int, message string) {
	m.intercept(func(call request, w http.ResponseWriter, _ *http.Request) bool {
		if !fits(call) {
			return false
		}
		http.Error(w, message, status)
		return true
	})
}

// hold keeps calls waiting until it is opened, or their client leaves.
type hold struct {
	arrived atomic.Int64
	opened  chan struct{}
}

func (m *model) hold(fits func(request) bool) *hold {
	h := &hold{opened: make(chan struct{})}
	m.intercept(func(call request, _ http.ResponseWriter, r *http.Request) bool {
		if !fits(call) {
			return false
		}
		h.arrived.Add(1)
		select {
		case <-h.opened:
			return false
		case <-r.Context().Done():
			return true
		}
	})
	return h
}

// await returns once a call is being held.
func (h *hold) await(run *process) {
	run.t.Helper()
	run.until("a held model call", func() bool { return h.arrived.Load() > 0 })
}

func (h *hold) open() { close(h.opened) }
