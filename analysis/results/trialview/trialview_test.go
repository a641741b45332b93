package trialview

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func runs(command string, changed ...string) transcript.Turn {
	return transcript.Turn{Calls: []transcript.Call{{
		Tool: "bash", Arguments: fmt.Sprintf(`{"command":%q}`, command),
		Result: &transcript.Result{Output: "out\x1b[2J", Changed: changed},
	}}}
}

func trialOf(turns []transcript.Turn, outcome transcript.Outcome) Trial {
	ticket := Ticket{Transcript: transcript.FromTurns("Mend it.", turns, outcome, transcript.Gaps{})}
	if outcome != "" {
		ticket.Graded = &notebook.Ticket{Number: 1, Outcome: outcome}
	}
	return Trial{ID: "e/t/a/1", Tickets: []Ticket{ticket}}
}

func looping() []transcript.Turn {
	var turns []transcript.Turn
	for range 400 {
		turns = append(turns, runs("ls"), runs("cat a"))
	}
	turns[99].Fired = []transcript.Firing{{Rule: "nudge", Action: transcript.Say, Message: "Edit now."}}
	return turns
}

func text(t *testing.T, trial Trial, full bool) string {
	var out strings.Builder
	require.NoError(t, trial.Write(&out, full))
	return out.String()
}

func TestEightHundredTurnsOfALoopFitOneScreen(t *testing.T) {
	shown := text(t, trialOf(looping(), transcript.TurnLimit), false)
	require.Less(t, strings.Count(shown, "\n"), 30)
	require.Contains(t, shown, `Turns 3 to 100 only repeated earlier calls, and edited nothing
   49 x $ ls
   49 x $ cat a

>>> Rule nudge fired: say
  > Edit now.

Turns 101 to 800 only`)
	require.NotContains(t, shown, "\x1b")
	require.Contains(t, text(t, trialOf(looping(), transcript.TurnLimit), true), "Turn 800 (a repeat)")
}

func TestTestsRunAgainAfterEditsAreNotFolded(t *testing.T) {
	turns := []transcript.Turn{runs("test"), runs("fix", "a"), runs("test"), runs("fix", "a"), runs("test")}
	require.NotContains(t, text(t, trialOf(turns, transcript.Finished), false), "repeat")
}

func TestFollowingPrintsWhatShowingDoes(t *testing.T) {
	turns := looping()[90:110]
	var out strings.Builder
	follower := NewFollower(&out, true)
	for n := range turns {
		require.NoError(t, follower.Update(trialOf(turns[:n], "")))
	}
	whole := trialOf(turns, transcript.Finished)
	require.NoError(t, follower.Update(whole))
	require.Equal(t, text(t, whole, true), "e/t/a/1: unfinished\n"+out.String())
}

func BenchmarkEightHundredTurns(b *testing.B) {
	trial := trialOf(looping(), transcript.TurnLimit)
	for b.Loop() {
		require.NoError(b, trial.Write(io.Discard, false))
	}
}

func TestWhatOnlyOutsideAgentsDoIsShown(t *testing.T) {
	turns := looping()[:8]
	turns[0].Calls[0].Result = &transcript.Result{Unreported: true}
	turns[5].Restated = []string{"nudge"}
	trial := trialOf(turns, transcript.Finished)
	aside := transcript.SideTurn{Conversation: "explore", After: 1, Turn: runs("ls")}
	trial.Tickets[0].Transcript.AddSideTurns([]transcript.SideTurn{aside, aside})
	shown := text(t, trial, false)
	require.Contains(t, shown, "$ ls\n    the agent reported no result")
	require.Contains(t, shown, "these rules spoke again: nudge")
	require.Contains(t, shown, `"explore", begun after 1 turn: 2 requests, 2 calls`)
}

func TestAForkNamesItsSharedCostOnlyIfKnown(t *testing.T) {
	trial := trialOf(nil, transcript.Finished)
	trial.Result = &notebook.Trial{Fork: &notebook.Fork{}}
	require.NotContains(t, text(t, trial, false), "of the cost")
	trial.Result.Fork.Cost = new(0.25)
	require.Contains(t, text(t, trial, false), "$0.25 of the cost")
}

// An export in which someone emptied the score still has the other figure.
func TestAnInvalidTrialShowsNoOtherScore(t *testing.T) {
	trial := Trial{ID: "e/t/a/1", Result: &notebook.Trial{Outcome: transcript.Invalid, WithUnreached: new(0.5)}}
	shown := text(t, trial, false)
	require.Contains(t, shown, "e/t/a/1: invalid")
	require.NotContains(t, shown, "0.50")
}
