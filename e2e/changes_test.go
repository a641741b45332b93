package e2e

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/results/plan"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
)

// findings names each change that has a finding on score, or else on cost.
func findings(r report.Report) map[string]analysis.Direction {
	found := map[string]analysis.Direction{}
	for _, change := range r.Changes {
		if change.Verdict.IsFinding() {
			found[change.Name] = *change.Direction
		} else if change.Cost.Found(analysis.Dearer) || change.Cost.Found(analysis.Cheaper) {
			found[change.Name] = *change.Cost.Direction
		}
	}
	return found
}

func TestTheExamplesOfChangesSurviveKillsAndFindWhatWasPlanted(t *testing.T) {
	t.Parallel()
	for name, planted := range map[string]map[string]analysis.Direction{
		"changes": {"check": analysis.Better, "hurry": analysis.Worse, "survey": analysis.Dearer},
		"ablate":  {"checking": analysis.Better, "speed": analysis.Worse, "orientation": analysis.Dearer},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, nil)
			require.NoError(t, os.CopyFS(p.dir, os.DirFS("../examples")))
			for _, trials := range []int{20, 90} {
				run := p.nightlab("run", name+"/experiment.yaml")
				run.until("some trials have ended", func() bool { return len(p.glob(".nightlab/experiments/*/trials/*.json")) >= trials })
				run.stop(syscall.SIGKILL)
			}
			p.nightlab("run", name+"/experiment.yaml").exits(0)
			require.Len(t, p.trials(), 200)
			require.Equal(t, planted, findings(p.report()))
			p.golden(name, paragraphsWith(p.nightlab("report", "--format", "markdown").exits(0).stdout, "Best set"))

			server := p.nightlab(serveOnAFreePort...)
			pages := visit(server)
			require.Contains(t, pages.page("/report?experiment="+name), "Best set")
			server.stop(syscall.SIGINT)

			p.nightlab("run", name+"/"+name+"-confirm.yaml").exits(0)
			confirmed := ask[report.Report](p, "report", name+"-confirm", "--format", "json")
			require.Equal(t, report.Adopt, confirmed.Comparisons[0].Decision.Action)
		})
	}
}

// fifteenChanges has one that decides every trial.
func fifteenChanges() files {
	text := "name: e\n{{common}}\nconcurrency: 2\ndesign: {kind: sequential, effect: 0.5, harm: ignore}\nchanges:\n  told: {prompt: {append: Touch it.}}\n"
	for n := range 14 {
		text += fmt.Sprintf("  an-idea-with-a-long-name-%d: {prompt: {append: Idea %[1]d.}}\n", n)
	}
	return contest.with(files{"experiment.yaml": text})
}

func TestSequentialChangesSurviveAKillAndCanBeClaimed(t *testing.T) {
	t.Parallel()
	p := newProject(t, contest.with(files{"experiment.yaml": `
name: e
{{common}}
concurrency: 2
design: {kind: sequential, effect: 0.5, harm: ignore}
changes:
  told: {prompt: {append: Touch it.}}
  polite: {prompt: {append: Please.}}
`}))
	planned := ask[plan.Plan](p, "plan", "experiment.yaml", "--format", "json")
	held, run := p.model.hold(func(request) bool { return p.model.count() > 10 }), p.start("--no-check")
	held.await(run)
	run.stop(syscall.SIGKILL)
	held.open()
	p.remove(".nightlab/local")
	p.run(0, "--no-check")

	require.Equal(t, analysis.Better, findings(p.report())["told"])
	require.NotContains(t, findings(p.report()), "polite")
	require.Less(t, len(p.trials()), planned.Trials)
	for _, trial := range p.trials() {
		require.Equal(t, slices.Contains(trial.Changes, "told"), *trial.Score == 1, trial.ID)
	}
	p.golden("claim", withoutFigures(p.nightlab("claim", "Telling it helps.", "--experiment", "e", "--arm", "told", "--direction", "better").exits(0).stdout))
	p.nightlab("report", "--confirm").exits(0)
	p.edit("experiment.yaml", "Please.", "Kindly.")
	p.golden("edited", p.nightlab("report", "--confirm").exits(2).failure())
	p.golden("leaderboard", p.nightlab("leaderboard").exits(0).stdout)
}

func TestProgressOnFifteenChangesFitsEightyColumns(t *testing.T) {
	t.Parallel()
	p := newProject(t, fifteenChanges())
	run := exec.CommandContext(t.Context(), binary, "run", "experiment.yaml", "--no-check")
	run.Dir, run.Env, run.Stdout = p.dir, p.env, io.Discard
	screen, err := pty.StartWithSize(run, &pty.Winsize{Rows: 24, Cols: 80})
	need(t, err)
	defer func() { _ = screen.Close() }()
	shown, _ := io.ReadAll(screen) // a closed terminal ends with an error
	require.NoError(t, run.Wait(), "%s", shown)

	redrawn := regexp.MustCompile(`([^\r\n]+)\r( +)\r`).FindAllStringSubmatch(string(shown), -1)
	require.NotEmpty(t, redrawn)
	for _, line := range redrawn {
		require.Less(t, len(line[1]), 80, line[1])
		require.Len(t, line[2], len(line[1]), "all of it is erased")
	}
}
