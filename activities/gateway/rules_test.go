package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/zap"
	"pgregory.net/rapid"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/ruleeval"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func ruled(t *testing.T, rule rules.Rule, answers ...http.HandlerFunc) *rig {
	r := newRig(t, answers...)
	rule.Name = "r"
	r.config.Rules, r.config.Budget.TicketTurns = []rules.Rule{rule}, 8
	return r
}

func firedAt(done *transcript.Transcript) (turns []int) {
	for i, turn := range done.Turns {
		for range turn.Fired {
			turns = append(turns, i+1)
		}
	}
	return turns
}

func TestHowOftenARuleFires(t *testing.T) {
	for _, c := range []struct {
		rule rules.Rule
		want []int
	}{
		{rules.Rule{Say: "Hi."}, []int{2}},
		{rules.Rule{Say: "Hi.", Times: 2}, []int{2, 3}},
		{rules.Rule{Say: "Hi.", Every: 2}, []int{2, 4, 6}}, // no request follows turn 8
		{rules.Rule{Say: "Hi.", Every: 3, Times: 2}, []int{2, 5}},
		{rules.Rule{Deny: "No."}, []int{2, 3, 4, 5, 6, 7, 8}},
		{rules.Rule{Deny: "No.", Times: 1}, []int{2}},
	} {
		c.rule.When = "repeat_streak >= 2"
		require.Equal(t, c.want, firedAt(ruled(t, c.rule, callsLs).ends(transcript.TurnLimit)), "%+v", c.rule)
	}
}

func TestStopSendsNoMoreRequests(t *testing.T) {
	r := ruled(t, rules.Rule{When: "cost >= 4 && tokens == 220", Stop: true}, callsLs)
	stored := r.ends(transcript.Stopped)
	require.Len(t, r.requests(), 2)
	require.Equal(t, []string{"r"}, stored.RulesFired())
	require.Empty(t, stored.Delivered())
}

func TestMessageKeepsItsPlaceAcrossRestartAndRewind(t *testing.T) {
	r := ruled(t, rules.Rule{When: "calls >= 1", Say: "Call {{ calls }}: \"<edit>\"\nnow."}, callsLs, callsLs, callsLs, done)
	paused := errors.New("paused")
	r.meter.admit = func() error {
		if len(r.config.Journal.Transcript().RulesFired()) > 0 {
			return paused
		}
		return nil
	}
	require.ErrorIs(t, r.run(t.Context()), paused)
	require.Empty(t, r.config.Journal.Transcript().Delivered(), "it has fired, but was never sent")
	_, err := r.config.Journal.Rewind()
	require.NoError(t, err)
	require.Zero(t, r.config.Journal.Transcript().History("r"))
	require.ErrorIs(t, r.run(t.Context()), paused)

	r.reopen()
	r.meter.admit = func() error { return nil }
	stored := r.ends(transcript.Finished)
	require.Equal(t, []int{1}, firedAt(stored))
	require.Equal(t, []string{"rule:r"}, stored.Delivered())
	for _, request := range r.requests()[2:] {
		require.Equal(t, "Call 1: \"<edit>\"\nnow.", gjson.Get(request, "messages.4.content").Str)
		require.Equal(t, 1, strings.Count(request, "<edit>"))
	}
}

func TestDeliveryIsReadFromTheRequest(t *testing.T) {
	r := newRig(t, done)
	r.config.Changes = []Change{{Name: "sent", Text: "prompt"}, {Name: "dropped", Text: "Take care."}, {Name: "unset", Text: ""}}
	require.Equal(t, []string{"sent"}, r.ends(transcript.Finished).Delivered())

	r = ruled(t, rules.Rule{When: "true", Say: "Hi."}, callsLs, status(400, "context_length_exceeded"))
	require.Empty(t, r.ends(transcript.ContextLimit).Delivered())
}

func TestDeniedCallNeverRuns(t *testing.T) {
	when := `last.command == "ls" && call.tool == "bash" && !ran("ls")`
	r := ruled(t, rules.Rule{When: when, Deny: "No {{ call.command }}."}, callsLs, callsLs, done)
	stored := r.ends(transcript.Finished)
	second := stored.Turns[1].Calls[0]
	require.True(t, second.Denied)
	require.False(t, second.Begun)
	require.Equal(t, notRun+"No ls.", gjson.Get(r.requests()[1], "messages.3.content").Str)
	require.Equal(t, []string{"rule:r"}, stored.Delivered())
}

func TestNarrowedToolsAreHiddenAndRefused(t *testing.T) {
	r := ruled(t, rules.Rule{When: "true", Tools: []string{"echo"}}, callsLs, callsLs, done)
	for r.config.Journal.Transcript().Outcome == "" {
		r.reopen()
		s, err := r.gateway.Open(r.config)
		require.NoError(t, err)
		require.NoError(t, s.Start("system", "prompt", []Tool{testTools[0], echoTool}))
		require.NoError(t, step(t, s))
	}
	for i, want := range []string{`["bash","echo"]`, `["echo"]`, `["echo"]`} {
		require.Equal(t, want, gjson.Get(r.requests()[i], "tools.#.function.name").Raw)
	}
	stored := r.ends(transcript.Finished)
	require.Equal(t, notRun+"bash is no longer available; the tools are echo.", stored.Turns[1].Calls[0].Result.Output)
	require.Equal(t, []string{"r"}, stored.RulesFired())
	require.Equal(t, []string{"rule:r"}, stored.Delivered())
}

func TestSendingBackEnds(t *testing.T) {
	for _, c := range []struct{ times, every, turns int }{{0, 0, 2}, {0, 1, 1 + 3}, {5, 0, 6}, {100, 0, 8}} {
		r := ruled(t, rules.Rule{When: "finishing", Say: "Go on.", Times: c.times, Every: c.every}, done)
		require.Len(t, r.ends(transcript.Finished).Turns, c.turns)
		require.Equal(t, "Go on.", gjson.Get(r.requests()[1], "messages.3.content").Str)
	}
}

func TestRuleThatFailsGivesNoOutcome(t *testing.T) {
	r := ruled(t, rules.Rule{When: "finishing && calls % edits == 0", Say: "Hi."}, done)
	for range 2 {
		require.ErrorContains(t, r.run(t.Context()), `rule "r" cannot be judged at turn 1`)
	}
	require.Empty(t, r.config.Journal.Transcript().Outcome)
	require.Len(t, r.requests(), 1)

	r = ruled(t, rules.Rule{When: "tokens < 1", Stop: true}, status(200, delta(`"content":"Done."`)+stops+"data: [DONE]\n\n"))
	require.ErrorContains(t, r.run(t.Context()), "no token usage")
}

// step plays one move of an agent whose calls take ten seconds, and whose command "edit" edits.
func step(t testing.TB, s *Session) error {
	pending := s.transcript.Pending()
	if pending == nil {
		return s.Ask(t.Context())
	}
	if allowed, err := s.BeginCall(); !allowed {
		return err
	}
	result := transcript.Result{Output: pending.Command(), ExitCode: len(pending.Command()) % 2}
	if pending.Command() == "edit" {
		result.Changed = []string{"file"}
	}
	return s.FinishCall(result, 10*time.Second)
}

// answersWith makes each turn's calls, and then finishes. An empty command is a malformed call.
func answersWith(turns [][]string, journal *transcript.Journal) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		n := len(journal.Transcript().Turns)
		if n >= len(turns) {
			done(w, request)
			return
		}
		var calls []string
		for i, command := range turns[n] {
			arguments := strings.Replace(fmt.Sprintf(`{"command":%q}`, command), `""`, "", 1)
			calls = append(calls, strings.Replace(call(fmt.Sprint(n, i), "bash", arguments), `"index":0`, fmt.Sprintf(`"index":%d`, i), 1))
		}
		streams("tool_calls", calls...)(w, request)
	}
}

func TestLiveAndReplayAgree(t *testing.T) {
	gateway, folder, runs := New(zap.NewNop()), t.TempDir(), 0
	model := experiments.Model{API: experiments.Scripted, Script: "behaviours: [steps: [say: x]]", Price: &experiments.Price{Input: 10_000}}
	work := func(rt *rapid.T, turns [][]string, budget tasks.Budget, list ...rules.Rule) *transcript.Transcript {
		runs++
		journal, err := transcript.OpenJournal(filepath.Join(folder, fmt.Sprint(runs)))
		require.NoError(rt, err)
		s, err := gateway.Open(Config{Model: model, Journal: journal, Ticket: 2, Budget: budget, Rules: list, Meter: &meter{admit: func() error { return nil }}})
		require.NoError(rt, err)
		s.endpoint.server.transport = inProcess{answersWith(turns, journal)}
		require.NoError(rt, s.Start("", "prompt", testTools))
		for s.transcript.Outcome == "" {
			require.NoError(rt, step(t, s))
		}
		require.NoError(rt, journal.Close())
		return s.transcript
	}
	terms := rapid.SampledFrom([]string{
		"calls > #", "edits == #", "calls_since_edit > #", "duplicate_rate > 0.#", "max_repeat > #", "repeat_streak > #",
		"idle_repeats > #", "idle_streak > #", "elapsed > #5", "time_left < #0", "turns_left <= #", "cost > #", "tokens > #00",
		"ticket == #", "turn > #", `ran("^a")`, `ran_since_edit("b")`, `last.command == "a"`,
	})
	rapid.Check(t, func(rt *rapid.T) {
		turns := rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "bb", "edit", ""}), 1, 3), 0, 8).Draw(rt, "turns")
		budget := tasks.Budget{
			TicketTurns: rapid.IntRange(0, 9).Draw(rt, "turn limit"), TrialCost: float64(rapid.IntRange(0, 9).Draw(rt, "dollars")),
			TicketTime: time.Duration(rapid.IntRange(0, 9).Draw(rt, "time")) * 23 * time.Second,
		}
		when := strings.ReplaceAll(terms.Draw(rt, "term"), "#", fmt.Sprint(rapid.IntRange(1, 3).Draw(rt, "n"))) +
			rapid.SampledFrom([]string{"", " && finishing", " || finishing", " && last.exit_code == 1", ` && call.command != "a"`}).Draw(rt, "more")
		condition, err := rules.Compile(when)
		require.NoError(rt, err)
		rule := rules.Rule{Name: "r", When: when, Say: "Hi."}
		if condition.BeforeCall() {
			rule.Say, rule.Deny = "", "No."
		}
		live := work(rt, turns, budget, rule)
		for _, stored := range []*transcript.Transcript{work(rt, turns, budget), live} {
			turn, _, err := ruleeval.Replay(stored, 2, budget, condition)
			require.NoError(rt, err)
			require.Equal(rt, append(firedAt(live), 0)[0], turn)
		}
		require.Equal(rt, live.Measures(), transcript.FromTurns("", live.Turns, live.Outcome, transcript.Gaps{}).Measures())
	})
}
