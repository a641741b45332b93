package proxy

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/gateway/internal/modeltest"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const plantedKey, madeUpKey = modeltest.Key, "made-up"

var (
	status, streams, call = modeltest.Status, modeltest.Streams, modeltest.Call
	done                  = streams("stop", `"content":"Done."`)
)

type meter struct {
	admit func() error
	spent float64
}

func (m *meter) Admit() error          { return m.admit() }
func (m *meter) Spend(dollars float64) { m.spent += dollars }
func (m *meter) Waiting(string)        {}

// rig is a ticket with a mock model server. Once served, it also plays the outside agent.
type rig struct {
	t      *testing.T
	server *modeltest.Server
	config gateway.Config
	meter  *meter
	path   string

	proxy   *Proxy
	url     string
	changed []string
}

func newRig(t *testing.T, answers ...http.HandlerFunc) *rig {
	r := &rig{t: t, server: modeltest.NewServer(t, answers...), meter: &meter{admit: func() error { return nil }}, path: filepath.Join(t.TempDir(), "journal")}
	journal, err := transcript.OpenJournal(r.path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, journal.Close()) })
	r.config = gateway.Config{Conversation: "conversation", Meter: r.meter, Model: r.server.Model, Journal: journal}
	return r
}

func ruled(t *testing.T, rule rules.Rule, answers ...http.HandlerFunc) *rig {
	r := newRig(t, answers...)
	rule.Name = "r"
	r.config.Rules, r.config.Budget.TicketTurns = []rules.Rule{rule}, 8
	return r
}

func serve(r *rig) *rig {
	var err error
	r.proxy, err = Start(r.t.Context(), gateway.New(zap.NewNop()), r.config, Agent{Key: madeUpKey, Prompt: "prompt", Changes: func() (changed []string, _ error) {
		changed, r.changed = r.changed, nil
		return changed, nil
	}})
	require.NoError(r.t, err)
	r.proxy.exitTime = time.Millisecond
	server := httptest.NewServer(r.proxy)
	r.t.Cleanup(server.Close)
	r.url = server.URL + "/v1"
	return r
}

func (r *rig) requests() []string { return r.server.Requests() }

// ends plays the built-in agent, which gets "ok" for every call.
func (r *rig) ends(want transcript.Outcome) *transcript.Transcript {
	s, err := gateway.New(zap.NewNop()).Open(r.config)
	require.NoError(r.t, err)
	require.NoError(r.t, s.Start("system", "prompt", []gateway.Tool{{Name: "bash", Parameters: []gateway.Parameter{{Name: "command"}}}}))
	for sofar := r.config.Journal.Transcript(); sofar.Outcome == ""; {
		var allowed bool
		if sofar.Pending() == nil {
			err = s.Ask(r.t.Context())
		} else if allowed, err = s.BeginCall(); allowed {
			err = s.FinishCall(transcript.Result{Output: "ok \xff"}, 0)
		}
		require.NoError(r.t, err)
	}
	return r.stored(want)
}

func (r *rig) stored(want transcript.Outcome) *transcript.Transcript {
	text, err := os.ReadFile(r.path)
	require.NoError(r.t, err)
	stored, err := transcript.Source{Name: r.path, Reader: bytes.NewReader(text)}.Transcript()
	require.NoError(r.t, err)
	require.Equal(r.t, want, stored.Outcome)
	return stored
}

func firedAt(done *transcript.Transcript) (turns []int) {
	for i, turn := range done.Turns {
		for range turn.Fired {
			turns = append(turns, i+1)
		}
	}
	return turns
}

func (r *rig) send(ctx context.Context, method, path, body string, header ...string) (int, string) {
	request, err := http.NewRequestWithContext(ctx, method, r.url+path, strings.NewReader(body))
	require.NoError(r.t, err)
	request.Header.Set("Authorization", "Bearer "+madeUpKey)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

// chats sends a ticket, followed by a call and its result for each id.
func chats(ticket string, ids ...string) string {
	messages := `{"role":"system","content":"s"},{"role":"user","content":"` + ticket + `"}`
	for _, id := range ids {
		messages += `,{"role":"assistant","tool_calls":[{"id":"` + id + `"}]},{"role":"tool","tool_call_id":"` + id + `","content":"Exit code 3"}`
	}
	return `{"model":"theirs","stream":true,"novel":[1],"tools":[{"type":"function","function":{"name":"Bash"}}],"messages":[` + messages + `]}`
}

func (r *rig) ask(body string, header ...string) string {
	code, text := r.send(r.t.Context(), http.MethodPost, "/chat/completions", body, header...)
	require.Equal(r.t, http.StatusOK, code, text)
	return text
}

func (r *rig) finishes(want transcript.Outcome) *transcript.Transcript {
	require.NoError(r.t, r.proxy.Finish())
	stored := r.stored(want)
	require.Equal(r.t, r.config.Journal.Transcript().Measures(), stored.Measures())
	return stored
}

func runs(id, command string) http.HandlerFunc {
	return streams("tool_calls", call(id, "Bash", fmt.Sprintf(`{"command":%q,"description":%q}`, command, id)))
}

func roles(body string) string { return gjson.Get(body, "messages.#.role|@ugly").Raw }
