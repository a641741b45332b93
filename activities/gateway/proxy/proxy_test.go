package proxy

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/protocols"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// The built-in agent plays the outside one, as it speaks all three protocols.
func TestRulesReachAnOutsideAgentInEveryProtocol(t *testing.T) {
	const script = `behaviours:
- {when: {message: Test first}, steps: [bash: make test, say: Tested.]}
- {when: {message: Hurry}, steps: [bash: rm -rf x, bash: touch y, say: Made.]}
- steps: [{bash: ls, repeat: forever}]`
	steering := []rules.Rule{
		{Name: "nudge", When: "calls >= 2", Say: `Hurry, "señor".`},
		{Name: "guard", When: `call.command contains "rm "`, Deny: "No."},
		{Name: "test", When: `finishing && !ran("test")`, Say: "Test first."},
	}
	for _, p := range protocols.All() {
		api := p.API()
		through := func(t *testing.T, list ...rules.Rule) (*rig, *transcript.Transcript) {
			r := newRig(t)
			r.config.Model, r.config.Rules = experiments.Model{API: experiments.Scripted, Script: script}, list
			r.config.Budget.TicketTurns, r.config.Changes = 9, []gateway.Change{{Name: "there", Text: "prompt"}, {Name: "missing", Text: "other"}}
			f, agent := serve(r), newRig(t)
			t.Setenv("MADE_UP", madeUpKey)
			agent.config.Model = experiments.Model{API: api, URL: f.url, ID: "theirs", KeyEnv: "MADE_UP"}
			return f, agent.ends(transcript.Finished)
		}
		t.Run(string(api), func(t *testing.T) {
			f, seen := through(t, steering...)
			whole := f.finishes(transcript.Finished)
			require.Equal(t, []transcript.Command{{Text: "ls"}, {Text: "ls"}, {Text: "touch y"}, {Text: "make test"}}, seen.Commands())
			require.Equal(t, seen.Commands(), whole.Commands())
			require.Equal(t, []int{2, 3, 5}, firedAt(whole))
			require.Equal(t, []string{"there", "rule:nudge", "rule:guard", "rule:test"}, whole.Delivered())
			require.Len(t, seen.Turns, 5)
			require.Equal(t, "Tested.", whole.Turns[6].Text)

			f, seen = through(t, rules.Rule{Name: "enough", When: "calls >= 3", Stop: true})
			<-f.proxy.Done()
			require.Len(t, f.finishes(transcript.Stopped).Turns, 3)
			require.Equal(t, finalReply, seen.Turns[3].Text)

			f, _ = through(t)
			require.Len(t, f.finishes(transcript.TurnLimit).Turns, 9)
		})
	}
}

func TestTheProxyEditsARequestAndRecordsItsResults(t *testing.T) {
	var header http.Header
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		header = request.Header
		runs("a", "ls")(w, request)
	}, runs("b", "ls"), runs("c", "echo "+plantedKey))
	r.config.Model.MaxTokens, r.config.Model.Temperature, r.config.Model.Extra = 50, new(0.5), []byte(`{"top_k":3}`)
	f := serve(r)
	f.changed = []string{"written at start-up"}
	f.ask(chats("go"), "Openai-Beta", "x", "Openai-Organization", "theirs")
	require.JSONEq(t, `["m",50,0.5,3,[1],true]`, gjson.Get(r.requests()[0], "[model,max_tokens,temperature,top_k,novel,stream_options.include_usage]").Raw)
	require.Equal(t, []string{"Bearer " + plantedKey, "x", ""}, []string{header.Get("Authorization"), header.Get("Openai-Beta"), header.Get("Openai-Organization")})
	f.ask(chats("go", "a"))
	f.changed = []string{"x.go"}
	require.NotContains(t, f.ask(chats("go", "a", "b")), plantedKey)
	whole := f.finishes(transcript.Finished)
	require.Equal(t, 3, whole.Turns[0].Calls[0].Result.ExitCode)
	require.True(t, whole.Turns[2].Calls[0].Result.Unreported)
	m := whole.Measures()
	require.Equal(t, []int{2, 1, 2}, []int{*m.MaxRepeat, *m.Edits, *m.FirstEditCall})
	require.InDelta(t, 6, r.meter.spent, 1e-9)
}

func TestAMessageKeepsItsPlaceAndSurvivesCompaction(t *testing.T) {
	r := ruled(t, rules.Rule{When: "calls >= 1", Say: "Hurry."}, runs("a", "1"), runs("b", "2"), runs("c", "3"), done, runs("d", "4"), done)
	f := serve(r)
	for _, body := range []string{chats("go"), chats("go", "a"), chats("go", "a", "b")} {
		f.ask(body, "Thread-Id", "1")
	}
	f.ask(chats("go", "a", "b", "c"), "Thread-Id", "1", "X-Codex-Turn-Metadata", `{"request_kind":"compaction"}`)
	f.ask(chats("summary"), "Thread-Id", "1")
	f.ask(chats("summary", "d"), "Thread-Id", "1")
	sent := r.requests()
	require.Equal(t, `["system","user","assistant","tool","user","assistant","tool"]`, roles(sent[2]))
	require.NotContains(t, sent[3], "Hurry.")
	require.Equal(t, `["system","user","user","assistant","tool"]`, roles(sent[5]))
	require.Equal(t, "Hurry.", gjson.Get(sent[5], "messages.2.content").Str)
	whole := f.finishes(transcript.Finished)
	require.Equal(t, []string{"r"}, whole.Turns[3].Restated)
	require.Equal(t, 3, whole.Turns[2].Calls[0].Result.ExitCode)
	require.Equal(t, []int{5, 1}, []int{len(whole.Turns), len(whole.SideTurns)})
}

func TestSideConversationsRunTogetherAndAreNoTurns(t *testing.T) {
	const sides = 4
	var together sync.WaitGroup
	together.Add(sides)
	meet := func(w http.ResponseWriter, request *http.Request) {
		together.Done()
		together.Wait()
		done(w, request)
	}
	r := ruled(t, rules.Rule{When: "turn >= 1", Say: "Hurry."}, runs("a", "ls"), meet, meet, meet, meet, done)
	r.config.Budget.TrialCost = 11
	f := serve(r)
	f.ask(chats("go"))
	var asking sync.WaitGroup
	asking.Go(func() { f.ask(chats("go"), "X-Claude-Code-Agent-Id", "1") })
	asking.Go(func() { f.ask(chats("go"), "X-Opencode-Parent-Session-Id", "1") })
	asking.Go(func() { f.ask(chats("a task of its own")) })
	asking.Go(func() { f.ask(`{"messages":[{"role":"user","content":"A title, please."}]}`) })
	asking.Wait()
	require.NotContains(t, strings.Join(r.requests(), ""), "Hurry.")
	f.ask(chats("go", "a"))
	require.Contains(t, r.requests()[5], "Hurry.")
	require.Contains(t, f.ask(chats("go"), "X-Claude-Code-Agent-Id", "1"), finalReply, "the budget is spent")
	whole := f.finishes(transcript.Finished)
	require.Equal(t, []int{2, sides, 0}, []int{len(whole.Turns), len(whole.SideTurns), whole.Measures().LostRequests})
	require.InDelta(t, 12, whole.Spent(), 1e-9)
}

func TestOneDeniedCallHoldsBackTheWholeReply(t *testing.T) {
	both := streams("tool_calls", call("a", "Bash", `{"command":"ls"}`), call("b", "Bash", `{"command":"rm x"}`))
	r := ruled(t, rules.Rule{When: `call.command contains "rm"`, Deny: "No."}, both, runs("c", "ls"), done)
	f := serve(r)
	require.NotContains(t, f.ask(chats("go")), "rm x")
	f.ask(chats("go", "c"))
	require.Equal(t, `["system","user","assistant","tool","tool","assistant","tool"]`, roles(r.requests()[2]))
	calls := f.finishes(transcript.Finished).Turns[0].Calls
	require.Contains(t, calls[0].Result.Output, "another call")
	require.Equal(t, "This call was not run: No.", calls[1].Result.Output)
}

func TestNarrowingTakesAnOutsideAgentsToolsAway(t *testing.T) {
	r := ruled(t, rules.Rule{When: "calls >= 1", Tools: []string{"edit"}}, runs("a", "ls"), runs("b", "ls"), done)
	f := serve(r)
	f.ask(chats("go"))
	require.Contains(t, f.ask(strings.Replace(chats("go", "a"), `"tools":[`, `"tools":[{"function":{"name":"Edit"}},`, 1)), "Done.")
	require.Equal(t, `["Edit"]`, gjson.Get(r.requests()[1], "tools.#.function.name").Raw)
	whole := f.finishes(transcript.Finished)
	require.True(t, whole.Turns[1].Calls[0].Denied)
	require.Equal(t, []string{"rule:r"}, whole.Delivered())
}

func TestTheProxyAnswersOnlyWhatItShould(t *testing.T) {
	f := serve(newRig(t, done))
	code := func(method, path, body string, header ...string) int {
		code, _ := f.send(t.Context(), method, path, body, header...)
		return code
	}
	require.Equal(t, 401, code("POST", "/chat/completions", chats("go"), "Authorization", "Bearer other"))
	require.Equal(t, 426, code("GET", "/responses", "", "Upgrade", "websocket"))
	require.Equal(t, 200, code("GET", "/models", ""))
	require.Equal(t, 200, code("POST", "/messages/count_tokens", "{}"))
	require.Equal(t, 404, code("POST", "/files", "{}"))
	require.Equal(t, 400, code("POST", "/chat/completions", "{"))
	require.NoError(t, f.proxy.Err())
	require.Equal(t, 400, code("POST", "/messages", chats("go")))
	<-f.proxy.Done()
	require.ErrorAs(t, f.proxy.Finish(), new(*gateway.FatalError))
	require.Empty(t, f.requests())
}

func TestAnInfrastructureErrorIsNeverAnOutcome(t *testing.T) {
	r, suspended := newRig(t, done), errors.New("suspended")
	r.meter.admit = func() error { return suspended }
	f := serve(r)
	require.Contains(t, f.ask(chats("go")), finalReply)
	<-f.proxy.Done()
	require.ErrorIs(t, f.proxy.Finish(), suspended)
	require.Empty(t, r.config.Journal.Transcript().Outcome)

	for _, corrects := range []bool{false, true} {
		f = serve(newRig(t, status(400, "unknown field, key "+plantedKey), done))
		code, text := f.send(t.Context(), "POST", "/chat/completions", chats("go"))
		require.Equal(t, 400, code)
		require.Contains(t, text, "unknown field, key [key]")
		if corrects {
			f.ask(chats("go"))
		}
		require.Equal(t, corrects, f.proxy.Finish() == nil)
	}
}

func TestAWaitingAgentIsKeptAliveAndNotCharged(t *testing.T) {
	r := newRig(t, status(429, "", "Retry-After-Ms", "400"), done)
	r.config.Budget.TicketTime = 300 * time.Millisecond
	f := serve(r)
	f.proxy.keepAlive = 10 * time.Millisecond
	require.Regexp(t, `(?s)^: waiting\n\n.*Done\.`, f.ask(chats("go")))
	f.finishes(transcript.Finished)
}

func TestAReplyThatTheAgentMissedIsPaidForOnce(t *testing.T) {
	ctx, leave := context.WithCancel(t.Context())
	var left atomic.Bool
	f := serve(newRig(t, func(w http.ResponseWriter, request *http.Request) {
		for leave(); !left.Load(); {
			time.Sleep(time.Millisecond)
		}
		runs("a", "ls")(w, request)
	}))
	f.proxy.ServeHTTP(httptest.NewRecorder(), keyed(ctx, chats("go")))
	left.Store(true)
	require.Contains(t, f.ask(chats("go")), `"a"`)
	require.Len(t, f.requests(), 1)
}

func keyed(ctx context.Context, body string) *http.Request {
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/chat/completions", strings.NewReader(body))
	request.Header.Set("X-Api-Key", madeUpKey)
	return request
}

func TestTimeRunsOutInAnOutsideAgentsCommand(t *testing.T) {
	r := newRig(t, runs("a", "sleep 999"))
	r.config.Budget.TicketTime = 300 * time.Millisecond
	f := serve(r)
	f.ask(chats("go"))
	<-f.proxy.Done()
	require.GreaterOrEqual(t, f.finishes(transcript.TimeLimit).Elapsed(), r.config.Budget.TicketTime)
}

func TestEditsGoToTheCallThatNamesTheFile(t *testing.T) {
	calls := []transcript.Call{{Tool: "Edit", Arguments: `{"file_path":"/w/a.go"}`}, {Tool: "Bash"}, {Tool: "Read", Arguments: "b.go"}}
	require.Equal(t, [][]string{{"a.go"}, {"b.go"}, nil}, attribute(calls, []string{"a.go", "b.go"}))
}

func TestAnUnmarkedConversationIsKnownByItsSummary(t *testing.T) {
	f := serve(newRig(t, runs("a", "ls"), streams("stop", `"content":"So far:\nthe files were listed"`), done))
	f.ask(chats("go"))
	f.ask(`{"messages":[{"role":"user","content":"Sum this up."}]}`)
	f.ask(chats("Go on. So far: the files were listed"))
	whole := f.finishes(transcript.Finished)
	require.Equal(t, []int{2, 1}, []int{len(whole.Turns), len(whole.SideTurns)})
}

func TestACallThatTheServerCouldNotParseIsAskedForAgain(t *testing.T) {
	f := serve(newRig(t, status(500, "failed to parse tool call"), done))
	require.Contains(t, f.ask(chats("go")), "Done.")
	require.Len(t, f.requests(), 2)
	require.Equal(t, 1, f.finishes(transcript.Finished).Measures().FormatFaults)
}

func TestASubAgentHasATurnLimitOfItsOwn(t *testing.T) {
	r := newRig(t, runs("a", "ls"))
	r.config.Budget.TicketTurns = 2
	f := serve(r)
	for range 2 {
		require.NotContains(t, f.ask(chats("go"), "X-Claude-Code-Agent-Id", "1"), finalReply)
	}
	require.Contains(t, f.ask(chats("go"), "X-Claude-Code-Agent-Id", "1"), finalReply)
	require.NotContains(t, f.ask(chats("go")), finalReply)
}

func TestAPicturesURLNeedsWebTools(t *testing.T) {
	const body = `{"messages":[{"role":"user","content":[{"type":"image_url","image_url":{"url":"https://a.invalid/b"}}]}]}`
	f := serve(newRig(t, done))
	code, _ := f.send(t.Context(), "POST", "/chat/completions", body)
	require.Equal(t, 400, code)
	require.Empty(t, f.requests())
	f.proxy.agent.AllowWebTools = true
	require.Contains(t, f.ask(body), "Done.")
}

func TestHeadersReachAModelThatHasNoKey(t *testing.T) {
	heard := make(chan http.Header, 1)
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		heard <- request.Header
		done(w, request)
	})
	r.config.Model.KeyEnv = ""
	serve(r).ask(chats("go"), "Anthropic-Beta", "feature")
	header := <-heard
	require.Equal(t, "feature", header.Get("Anthropic-Beta"))
	require.Empty(t, header.Get("Authorization"))
}
