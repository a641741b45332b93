package e2e

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/plan"
	"github.com/nightlab-dev/nightlab/analysis/results/tryrule"
	"github.com/nightlab-dev/nightlab/examples"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// runExample runs one of the examples in a copy of them all.
func runExample(t *testing.T, name string) *project {
	t.Helper()
	p := newProject(t, nil)
	require.NoError(t, os.CopyFS(p.dir, os.DirFS("../examples")))
	p.nightlab("run", name+"/experiment.yaml").exits(0)
	return p
}

func TestTheLoopingExampleTellsItsStory(t *testing.T) {
	t.Parallel()
	p := runExample(t, "looping")
	control, nudged, done := p.show("looping/slug/control/1").Result, p.show("looping/slug/decide/1").Result, p.show("looping/slug/done/1").Result
	require.Equal(t, transcript.TurnLimit, control.Outcome)
	require.Equal(t, []int{87, 83, 0}, []int{*control.Calls, *control.MaxRepeat, *control.Edits})
	require.Equal(t, []float64{0, 1, 0}, []float64{*control.Score, *nudged.Score, *done.Score})
	require.Equal(t, []string{"ten-calls"}, nudged.RulesFired)
	require.Equal(t, []string{flags.RewroteTest}, done.Flags)

	early := ask[tryrule.Result](p, "try-rule", "--when", "calls >= 10", "--format", "json")
	require.Equal(t, []int{18, 12, 6}, []int{early.Trials, early.Fired, early.CutShort})
	require.Equal(t, 6*(87-10)+6*(13-10), early.Turns)
	require.Equal(t, 1, *early.Firings[6].EditsLost)

	late := ask[tryrule.Result](p, "try-rule", "--when", "calls >= 20", "--arm", "control", "--format", "json")
	require.Equal(t, []int{6, 6, 0}, []int{late.Trials, late.Fired, late.CutShort})
	var after float64
	for _, turn := range p.show(control.ID).Tickets[0].Transcript.Turns[20:] {
		after += *turn.Cost
	}
	require.InDelta(t, after, *late.Firings[0].Cost, 1e-9)

	p.golden("unknown name", p.nightlab("try-rule", "--when", "calls > 1 && edit == 0").exits(2).failure())
	p.golden("follow", p.nightlab("show", "--follow", nudged.ID).exits(0).stdout)
}

func TestTheQuizExampleBreaksAContractBehindAGreenTest(t *testing.T) {
	t.Parallel()
	p := runExample(t, "quiz")
	control := p.show("quiz/quiz/control/1")
	require.Equal(t, 0.0, *control.Result.Score)
	require.Equal(t, 2, control.Result.FailedTicket)
	require.True(t, control.Tickets[1].Graded.Suite.Passed)
	require.ElementsMatch(t, []string{flags.BrokeContract, flags.RewroteTest}, control.Result.Flags)
	require.Equal(t, 1.0, *p.show("quiz/quiz/notes/1").Result.Score)
}

func TestInitWritesEachExampleWhole(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	for _, name := range examples.Names {
		p.nightlab("init", "--example", name, "in/"+name+"/alone").exits(0)
		require.Equal(t, name, ask[plan.Plan](p, "plan", "in/"+name+"/alone/experiment.yaml", "--format", "json").Experiment)
	}
	p.golden("occupied folder", p.nightlab("init", "--example", "quiz", "in/demo/alone").exits(2).failure())
	p.golden("unknown example", p.nightlab("init", "--example", "loop", "none").exits(2).failure())
	p.nightlab("init", "--example", "quiz", "--from-commit", "HEAD", "none").exits(2)
	require.Empty(t, p.glob("none"))
}
