package web

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/trialview"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func requireGolden(t *testing.T, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(want), got, "if the change is meant, run go test with -update")
}

var (
	blockEnd = regexp.MustCompile(`(</(?:p|h\d|pre|tr|div|section|nav|dl)>)\s*`)
	plotBody = regexp.MustCompile(`(?s)</title><desc>.*?</svg>`)
	moment   = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d UTC`)
)

// content is a page without its frame, its drawings and its dates, with one block to a line.
func content(page string) string {
	_, page, _ = strings.Cut(page, "<main>")
	page, _, _ = strings.Cut(page, "</main>")
	page = moment.ReplaceAllString(plotBody.ReplaceAllString(page, "</title></svg>"), "DATE")
	return blockEnd.ReplaceAllString(page, "$1\n") + "\n"
}

func shell(command, output string, changed ...string) transcript.Turn {
	return transcript.Turn{Calls: []transcript.Call{{
		Tool: "bash", Arguments: `{"command":"` + command + `"}`, Result: &transcript.Result{Output: output, Changed: changed},
	}}}
}

// eventfulTrial has every kind of node. Its text imitates markup, escape codes and nightlab's own lines.
func eventfulTrial() trialview.Trial {
	long := strings.Join(numbered("line ", 30), "\n") + "\n"
	turns := []transcript.Turn{
		shell("cat a", long), shell("ls", strings.Repeat("wide ", 100)), shell("ls", ""), shell("ls", ""), shell("ls", ""), shell("ls", ""),
		shell(`fix\nit`, "\x1b[2J\u202e"+hostile+"\r\n\nChecks\n  pass all", "a", "b"), shell("make", ""),
		{Text: "I will stop.", Correction: "Call a tool."}, shell("true", ""), {Text: "Done."},
	}
	turns[0].Text = "Let me look.\nFinding: " + hostile
	turns[4].Fired = []transcript.Firing{{Rule: "nudge", Action: transcript.Say, Message: "Edit now."}, {Rule: "narrow", Action: "tools", Tools: []string{"edit", "read"}}}
	turns[7].Restated, turns[7].Calls[0].Fault, turns[7].Calls[0].Result.Unreported = []string{"nudge"}, "bad_json", true
	first := transcript.FromTurns("Fix it.\n"+long, turns, transcript.Finished, transcript.Gaps{})
	first.Shared = &transcript.Shared{From: "night/mend/control/2", Point: transcript.Point{Turn: 1}}
	first.Forks = []transcript.Fork{{Arm: "nudged", Point: transcript.Point{Turn: 7, BeforeCall: true}}}
	first.Trims = []transcript.Trim{{After: 8, Outputs: 4, Turns: 1}}
	first.Program = transcript.Program{ExitCode: new(3), Output: "crashed"}
	first.AddSideTurns([]transcript.SideTurn{{Conversation: "explore", After: 1, Turn: shell("ls", "")}})
	graded := notebook.Ticket{
		Number: 1, Outcome: transcript.Finished,
		Docs:    &notebook.Docs{Passages: []transcript.Passage{{ID: "a.md#one", Answers: []string{"a.md"}}, {ID: "c.md#two"}}, Relevant: []string{"a.md", "b.md"}},
		Refused: []notebook.Refusal{{Host: "example.com", Why: "not allowed"}},
		Checks: []notebook.CheckResult{
			{Name: "builds", Ticket: 1, Passed: true, Output: "ok"},
			{Name: "style", Weight: 0.5, TimedOut: true, Output: long},
			{Name: "unit/a", Check: "unit", Ticket: 1, Passed: true},
			{Name: "unit/b", Check: "unit", Ticket: 1, Output: hostile},
			{Name: "verifier", Ticket: 1, Verdict: &tasks.VerifierResult{
				Reward: 0.5, Score: 0.25, Rewards: map[string]float64{"speed": 1, "size": 0},
				Parts: []tasks.Part{{Name: "bonus", Passed: true, Points: new(2.0)}, {Name: "core"}, {Name: "easy", Passed: true}},
			}},
		},
		Suite: &flags.Suite{Command: "make test", Output: "1 failed"},
		Flags: []flags.Flag{{Name: "edited_tests", Turn: 7, Path: "a", Detail: "removed an assertion"}},
	}
	unchanged := transcript.FromTurns("Again.", turns[10:], transcript.Finished, transcript.Gaps{})
	unchanged.Shared = &transcript.Shared{From: "night/mend/control/2", Point: transcript.Point{Ended: true}}
	unanswered := shell("sleep 9", "")
	unanswered.Calls[0].Result = nil
	measures := first.Measures()
	measures.Discarded, measures.LostRequests = transcript.Discarded{InputTokens: 5, OutputTokens: 6, Cost: 0.01}, 2
	day := time.Date(2026, 3, 4, 5, 6, 0, 0, time.UTC)
	return trialview.Trial{
		ID: "night/mend/control/1",
		Result: &notebook.Trial{
			ID: "night/mend/control/1", Task: "mend", Arm: "control", Attempt: 1, Outcome: transcript.Finished, Score: new(0.5), WithUnreached: new(0.25),
			TicketsPassed: 1, TicketsTotal: 4, Measures: measures, RulesFired: []string{"nudge", "narrow", "nudge"}, Flags: []string{"edited_tests"},
			Fork: &notebook.Fork{Ticket: 1, Shared: *first.Shared, Cost: new(0.25)}, Agent: "other 1.0", Scripted: true,
		},
		Grades: []notebook.Grade{{Since: day, TaskDigest: "0123456789"}, {Since: day, TaskDigest: "abcdefabcdef", Score: new(0.5), Tickets: []notebook.Ticket{graded}}},
		Tickets: []trialview.Ticket{
			{Transcript: first, Graded: &graded, Credit: "1 of 2", Diff: "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n same\r\n-broken\n+fixed " + hostile + "\n"},
			{Transcript: unchanged, Graded: &notebook.Ticket{Number: 2, Outcome: transcript.Finished, Diff: &flags.Diff{}}},
			{Graded: &notebook.Ticket{Number: 3}, Freed: true},
			{Transcript: transcript.FromTurns("Last.", []transcript.Turn{turns[4], unanswered}, "", transcript.Gaps{})},
		},
	}
}

func TestATrialInATerminal(t *testing.T) {
	trial := eventfulTrial()
	trial.Notes = []notebook.Note{{Text: "Look at\nturn 7.", Recorded: trial.Grades[0].Since}}
	for name, full := range map[string]bool{"trial.txt": false, "trial-full.txt": true} {
		var out strings.Builder
		require.NoError(t, trial.Write(&out, full))
		requireGolden(t, name, out.String())
	}
}

func TestAFollowedTrialThatGoesBack(t *testing.T) {
	var out strings.Builder
	follower, trial := trialview.NewFollower(&out, false), eventfulTrial()
	turns := trial.Tickets[0].Transcript.Turns
	for _, count := range []int{0, 3, 5, 5, 8, 5, 7} {
		sofar := transcript.FromTurns("Fix it.", turns[:count], "", transcript.Gaps{})
		require.NoError(t, follower.Update(trialview.Trial{Tickets: []trialview.Ticket{{Transcript: sofar}}}))
	}
	require.NoError(t, follower.Update(trial))
	trial.Result = &notebook.Trial{Cause: "the server\nwent away"}
	require.NoError(t, follower.End(trial))
	requireGolden(t, "trial-followed.txt", out.String())
}

func TestPages(t *testing.T) {
	site := playedSite(t)
	slot, err := site.Lab.FindSlot("night/mend/nudged/2")
	require.NoError(t, err)
	require.NoError(t, slot.Save(&notebook.Record{Trial: notebook.Trial{Outcome: transcript.Invalid, Cause: "the server went away"}}))
	importRows(t, site, numbered("t", 6), numbered("arm", 7))
	for name, path := range map[string]string{
		"lab": "/", "report": "/report?experiment=night", "report-many-arms": "/report?experiment=table", "trials": "/trials?experiment=night",
		"compare": "/compare?id=night/mend/control/1&with=night/mend/nudged/1", "tasks": "/tasks", "leaderboard": "/leaderboard", "notebook": "/notebook",
	} {
		requireGolden(t, name+".html", content(get(t, site, path)))
	}
	site.ReadTrial = func(*notebook.Slot) (trialview.Trial, error) { return eventfulTrial(), nil }
	requireGolden(t, "trial.html", content(get(t, site, "/trial?id=night/mend/control/1")))
}
