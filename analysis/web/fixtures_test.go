package web

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/trialview"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const hostile = `</pre></title></script><img class=evil src=x onerror="window.harmed=1"><script>window.harmed=1</script>`

// newSite has an experiment with no trial yet. Every graded ticket has the same diff.
func newSite(t testing.TB) Site {
	lab, err := notebook.Create(t.Context(), t.TempDir())
	require.NoError(t, err)
	experiment, err := lab.Draft(experiments.Experiment{
		Name: "night", Control: "control", Question: hostile,
		Arms:  []experiments.Arm{{Name: "control"}, {Name: "nudged", Prompt: experiments.Prompt{Append: "hurry"}}},
		Tasks: []tasks.Task{{Name: "mend", Attempts: 2, Tickets: []tasks.Ticket{{Prompt: "Mend it."}}}},
	})
	require.NoError(t, err)
	require.NoError(t, experiment.Register())
	return Site{Lab: lab, ReadTrial: func(slot *notebook.Slot) (trialview.Trial, error) {
		record, err := slot.Record()
		if err != nil {
			return trialview.Trial{}, err
		}
		talk, err := slot.Transcript(1)
		ticket := trialview.Ticket{Transcript: talk, Graded: &record.Tickets[0], Diff: "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-broken\n+mended " + hostile + "\n"}
		return trialview.Trial{ID: slot.ID.String(), Result: &record.Trial, Tickets: []trialview.Ticket{ticket}}, err
	}}
}

// play stores a trial that runs the commands, of which "fix" edits a file and passes.
func play(t testing.TB, site Site, id, output string, commands ...string) {
	slot, err := site.Lab.FindSlot(id)
	require.NoError(t, err)
	journal, err := slot.OpenJournal(1)
	require.NoError(t, err)
	require.NoError(t, journal.Start("", "Mend it. "+hostile))
	score := 0.0
	for _, command := range commands {
		call := transcript.Call{Tool: "bash", Arguments: fmt.Sprintf(`{"command":%q}`, command)}
		result := transcript.Result{Output: output}
		if command == "fix" {
			result.Changed, score = []string{"a"}, 1
		}
		require.NoError(t, journal.Reply(transcript.Turn{Text: hostile, Calls: []transcript.Call{call}}, time.Second))
		require.NoError(t, journal.FinishCall(result, time.Second))
	}
	require.NoError(t, journal.End(transcript.Finished, 0))
	measures := journal.Transcript().Measures()
	require.NoError(t, journal.Close())
	require.NoError(t, slot.Save(&notebook.Record{
		Trial: notebook.Trial{Outcome: transcript.Finished, Score: &score, Measures: measures},
		Tickets: []notebook.Ticket{{Number: 1, Outcome: transcript.Finished, Checks: []notebook.CheckResult{
			{Name: "works", Ticket: 1, Passed: score == 1, Output: hostile},
		}}},
	}))
}

func playedSite(t testing.TB) Site {
	site := newSite(t)
	play(t, site, "night/mend/control/1", hostile, "cat a", "ls", "ls", "ls", "ls")
	play(t, site, "night/mend/nudged/1", hostile, "cat a", "ls", "fix")
	return site
}

// importRows stores an experiment "table" with five attempts of each arm on each task.
func importRows(t testing.TB, site Site, taskNames, arms []string) {
	var entries []imports.Entry
	for i, task := range taskNames {
		for j, arm := range arms {
			for attempt := 1; attempt <= 5; attempt++ {
				entries = append(entries, imports.Entry{Trial: notebook.Trial{
					Task: task, Arm: arm, Attempt: attempt, Outcome: transcript.Finished, Score: new(float64((i*attempt + j*i/3) % 2)),
					Measures: transcript.Measures{Cost: new(0.1 * float64(attempt+j))},
				}})
			}
		}
	}
	_, err := imports.Add(t.Context(), site.Lab, imports.Request{Name: "table", Source: "rows", Entries: entries})
	require.NoError(t, err)
}

func numbered(stem string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s%03d", stem, i)
	}
	return names
}
