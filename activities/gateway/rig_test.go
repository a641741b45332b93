package gateway

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/activities/gateway/internal/modeltest"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const plantedKey = modeltest.Key

var status, delta, streams, call = modeltest.Status, modeltest.Delta, modeltest.Streams, modeltest.Call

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
	server  *modeltest.Server
	config  Config
	meter   *meter
	path    string
}

func newRig(t testing.TB, answers ...http.HandlerFunc) *rig {
	r := &rig{t: t, server: modeltest.NewServer(t, answers...), gateway: New(zap.NewNop()), meter: &meter{admit: func() error { return nil }}}
	r.gateway.firstWait = time.Millisecond
	r.config = Config{Conversation: "conversation", Meter: r.meter, Model: r.server.Model}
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

func (r *rig) requests() []string { return r.server.Requests() }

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

const stops = `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\n"

func hangs(w http.ResponseWriter, request *http.Request) {
	_, _ = io.WriteString(w, delta(call("late", "bash", `{"command":"ls"}`)))
	_ = http.NewResponseController(w).Flush()
	<-request.Context().Done()
}

var (
	done    = streams("stop", `"content":"Done."`)
	callsLs = streams("tool_calls", call("a", "bash", `{"command":"ls"}`))
)
