package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/leaderboard"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const touchTask = "tickets: [{prompt: Fix it., checks: [{name: fixed, run: test -e fixed}]}]"

// importHistory gives each task its scores, written as a string of digits.
func importHistory(p *project, name string, scores map[string]string) {
	table := "task,arm,score\n"
	for task, digits := range scores {
		for _, score := range strings.Split(digits, "") {
			table += task + ",past," + score + "\n"
		}
	}
	p.write(files{name + ".csv": table})
	p.nightlab("import", name+".csv", "--as", name).exits(0)
}

func TestHistoryChoosesTasksOnce(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml":      "name: e\n{{common}}\nattempts: 1\nwhere: pass_rate < 0.6\narms: {control: {}}",
		"tasks/hard/task.yaml": touchTask, "tasks/easy/task.yaml": touchTask, "tasks/unknown/task.yaml": touchTask,
		"model.yaml": "behaviours: [steps: [bash: touch fixed]]",
	})
	run := func() (chosen []string, said string) {
		out := p.run(0, "--no-check")
		return lists.Map(ask[report.Report](p, "report", "e", "--format", "json").Tasks, func(t report.Task) string { return t.Name }), out.warnings()
	}
	importHistory(p, "first", map[string]string{"hard": "000000", "easy": "111111"})
	chosen, said := run()
	require.Equal(t, []string{"hard"}, chosen, "an unknown pass rate is not 0")
	p.golden("warnings", said)

	importHistory(p, "second", map[string]string{"hard": strings.Repeat("1", 20), "easy": "000000", "added": "01"})
	p.write(files{"tasks/added/task.yaml": touchTask})
	chosen, _ = run()
	require.Equal(t, []string{"added", "hard"}, chosen, "only the new task is judged")

	p.edit("experiment.yaml", "pass_rate < 0.6", "trials in [2, 12]")
	p.golden("a scored task is left out", p.run(2).failure())

	p.edit("experiment.yaml", "trials in [2, 12]", `label not in ["ceiling", "flor"]`)
	p.golden("unknown label", p.run(2).failure())
}

func TestRetiringATaskChangesOnlyLeaderboards(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{})
	importHistory(p, "past", map[string]string{"hard": "000000", "easy": "111111"})
	score := func() float64 {
		return ask[leaderboard.Leaderboard](p, "leaderboard", "--format", "json").Tables[0].Rows[0].Score
	}
	before := p.report()
	p.nightlab("retire", "hard", "--reason", "broken check").exits(0)
	require.Equal(t, 1.0, score())
	require.Equal(t, before, p.report())
	p.golden("tasks", p.nightlab("tasks").exits(0).stdout)

	p.nightlab("retire", "hard", "--undo").exits(0)
	require.Equal(t, 0.5, score())
	require.Len(t, p.glob(".nightlab/retired/*"), 2)
	p.nightlab("retire", "hard", "--undo").exits(2)
	p.nightlab("retire", "hrad").exits(2)
}
