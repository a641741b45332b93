package gateway

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const plantedKey = "sk-planted/0123456789"

var testTools = []Tool{{Name: "bash", Parameters: []Parameter{{Name: "command"}, {Name: "lines", Integer: true, Optional: true}}}}

type meter struct {
	admit func() error
	spent float64
	waits []string
}

func (m *meter) Admit() error          { return m.admit() }
func (m *meter) Spend(dollars float64) { m.spent += dollars }
func (m *meter) Waiting(cause string)  { m.waits = append(m.waits, cause) }

// rig is a conversation with a server that gives its answers in order, and then repeats the last.
type rig struct {
	t       testing.TB
	gateway *Gateway
	server  *httptest.Server
	config  Config
	meter   *meter
	path    string

	mu     sync.Mutex
	bodies []string
}

func newRig(t testing.TB, answers ...http.HandlerFunc) *rig {
	t.Setenv("PLANTED_KEY", plantedKey+"\r\n")
	r := &rig{t: t, gateway: New(zap.NewNop()), meter: &meter{admit: func() error { return nil }}}
	r.gateway.firstWait = time.Millisecond
	r.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		r.bodies = append(r.bodies, string(body))
		answer := answers[min(len(r.bodies), len(answers))-1]
		r.mu.Unlock()
		answer(w, request)
	}))
	t.Cleanup(r.server.Close)
	r.config = Config{Conversation: "conversation", Meter: r.meter, Model: experiments.Model{
		API: experiments.OpenAIChat, URL: r.server.URL + "/v1/", ID: "m", KeyEnv: "PLANTED_KEY",
		Price: &experiments.Price{Input: 10_000, Output: 100_000}, // 2 dollars a reply
	}}
	r.path = filepath.Join(t.TempDir(), "journal")
	r.reopen()
	return r
}

func (r *rig) reopen() {
	journal, err := transcript.OpenJournal(r.path)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { require.NoError(r.t, journal.Close()) })
	r.config.Journal = journal
}

func (r *rig) requests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.bodies
}

func (r *rig) session() *Session {
	s, err := r.gateway.Open(r.config)
	require.NoError(r.t, err)
	require.NoError(r.t, s.Start("system", "prompt", testTools))
	return s
}

func (r *rig) run(ctx context.Context) error { return play(ctx, r.session()) }

// play plays the agent, answering every call with "ok".
func play(ctx context.Context, s *Session) error {
	return playWith(ctx, s, func() string { return "ok \xff" })
}

func playWith(ctx context.Context, s *Session, output func() string) (err error) {
	for err == nil && s.transcript.Outcome == "" {
		var allowed bool
		if s.transcript.Pending() == nil {
			err = s.Ask(ctx)
		} else if allowed, err = s.BeginCall(); allowed {
			err = s.FinishCall(transcript.Result{Output: output()}, 0)
		}
	}
	return err
}

// ends runs to an outcome, and returns the transcript as stored.
func (r *rig) ends(want transcript.Outcome) *transcript.Transcript {
	require.NoError(r.t, r.run(r.t.Context()))
	stored := storedAt(r.t, r.path)
	require.Equal(r.t, want, stored.Outcome)
	return stored
}

func storedAt(t require.TestingT, path string) *transcript.Transcript {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	stored, err := transcript.Source{Name: path, Reader: bytes.NewReader(text)}.Transcript()
	require.NoError(t, err)
	return stored
}

func status(code int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

func delta(fields string) string { return `data: {"choices":[{"delta":{` + fields + "}}]}\n\n" }

const stops = `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n"

// streams answers with one chunk for each set of fields.
func streams(finish string, deltas ...string) http.HandlerFunc {
	body := ": keep-alive\n\n"
	for _, fields := range deltas {
		body += delta(fields)
	}
	return status(200, body+fmt.Sprintf(`data: {"choices":[{"delta":{},"finish_reason":%q}],"usage":null}`, finish)+
		"\r\n\r\n"+`data: {"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":10}}`+"\n\ndata: [DONE]\n\n")
}

func call(id, name, arguments string) string {
	return fmt.Sprintf(`"tool_calls":[{"index":0,"id":%q,"function":{"name":%q,"arguments":%q}}]`, id, name, arguments)
}

func hangs(w http.ResponseWriter, request *http.Request) {
	_, _ = io.WriteString(w, delta(call("late", "bash", `{"command":"ls"}`)))
	_ = http.NewResponseController(w).Flush()
	<-request.Context().Done()
}

var (
	done    = streams("stop", `"content":"Done."`)
	callsLs = streams("tool_calls", call("a", "bash", `{"command":"ls"}`))
)
