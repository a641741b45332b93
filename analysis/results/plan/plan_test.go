package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/prices"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

// fresh is two arms of a model at $1 per million tokens, with no trials.
func fresh(name, model string, taskCount, attempts int) notebook.Results {
	m := experiments.Model{API: experiments.OpenAIChat, ID: model, Price: &experiments.Price{Input: 1, Output: 1}}
	e := experiments.Experiment{Name: name, Concurrency: 4, Design: experiments.Design{Effect: 0.1}, Arms: []experiments.Arm{
		{Name: "control", Model: m, Notes: name}, {Name: "other", Model: m, Notes: name + "2"},
	}}
	for i := range taskCount {
		e.Tasks = append(e.Tasks, tasks.Task{Name: fmt.Sprint("task-", i), Attempts: attempts})
	}
	return notebook.Results{Plan: notebook.Plan{Experiment: e}, Spent: new(0.0)}
}

// ran adds the first blocks, whose trials take half an hour and pass every other time.
func ran(results notebook.Results, blocks int, millionTokens int) notebook.Results {
	e := results.Plan.Experiment
	for _, block := range e.Blocks()[:blocks] {
		for _, arm := range e.Arms {
			t := notebook.Trial{Task: block.Task, Arm: arm.Name, Attempt: block.Attempt, TaskDigest: "run here", Score: new(float64(block.Attempt % 2))}
			t.InputTokens, t.OutputTokens, t.Seconds = new(millionTokens*1e6), new(0), new(1800.0)
			results.Trials = append(results.Trials, t)
			*results.Spent += float64(millionTokens)
		}
	}
	return results
}

func text(t *testing.T, p Plan) string {
	t.Helper()
	var out strings.Builder
	for _, format := range []render.Format{render.Terminal, render.Markdown, render.JSON, render.CSV} {
		require.NoError(t, p.Write(&out, format))
	}
	require.NotRegexp(t, `NaN|Inf\b|%!`, out.String())
	return strings.Join(strings.Fields(out.String()), " ")
}

func TestWithoutHistoryNothingIsMadeUp(t *testing.T) {
	p := Build(Request{Own: fresh("new", "m", 5, 3), Limit: Limit{Dollars: new(50.0)}})
	require.Equal(t, 30, p.Trials)
	require.Nil(t, p.Dollars)
	require.Nil(t, p.Hours)
	require.Nil(t, p.Budget.Buys)
	require.Equal(t, []Source{Assumed, Assumed}, []Source{p.Noise.Basis[0].Source, p.Noise.Spread})
	text(t, p)
}

func TestMoreAttemptsOrMoreTasksReachTheTargetPower(t *testing.T) {
	for _, kind := range []experiments.DesignKind{experiments.Fixed, experiments.Sequential} {
		own := fresh("new", "m", 40, 2)
		own.Plan.Experiment.Design = experiments.Design{Kind: kind, Effect: 0.1, Harm: experiments.TestHarm}
		request := Request{Own: own, Lab: []notebook.Results{ran(fresh("old", "m", 2, 1), 2, 1)}}
		p := Build(request)
		require.False(t, p.hasPower())
		require.Equal(t, []int{40, 2}, []int{p.Needed.Tasks, p.MoreTasks.Attempts[1]})
		for _, size := range []*Size{p.Needed, p.MoreTasks} {
			require.True(t, size.hasPower())
			require.Equal(t, []float64{float64(size.Trials), float64(size.Trials) / 8}, []float64{*size.Dollars, *size.Hours})
		}
		require.Equal(t, text(t, p), text(t, Build(request)), "it is seeded")
	}
}

func TestArmsThatWinOnDifferentTasksHaveLessPower(t *testing.T) {
	powerAfter := func(score func(task, arm int) float64) float64 {
		history := ran(fresh("new", "m", 80, 2), 160, 1)
		e := history.Plan.Experiment
		for i, trial := range history.Trials {
			history.Trials[i].Score = new(score(slices.Index(e.TaskNames(), trial.Task), slices.Index(e.ArmNames(), trial.Arm)))
		}
		p := Build(Request{Own: fresh("new", "m", 80, 1), Lab: []notebook.Results{history}})
		require.Equal(t, SameArm, p.Noise.Spread)
		return *p.Power
	}
	require.Greater(t, powerAfter(func(task, _ int) float64 { return float64(task % 2) }), 0.6)
	require.Less(t, powerAfter(func(task, arm int) float64 { return float64((task + arm) % 2) }), 0.1)
}

func TestClosestHistoryWins(t *testing.T) {
	request := Request{Own: fresh("new", "m", 4, 3)}
	sameArms := fresh("new", "m", 4, 2)
	sameArms.Plan.Experiment.Name = "again"
	for _, c := range []struct {
		history notebook.Results
		source  Source
		dollars float64
	}{{ran(fresh("far", "x", 4, 2), 8, 5), AnyArm, 120}, {ran(fresh("near", "m", 4, 2), 8, 3), SameModel, 72}, {ran(sameArms, 8, 1), SameArm, 24}} {
		request.Lab = append(request.Lab, c.history)
		p := Build(request)
		require.Equal(t, []Basis{{Source: c.source, Tasks: 4}}, p.Arms[0].Cost.Basis)
		require.Equal(t, Noise{1, []Basis{{Source: c.source, Tasks: 4}}, c.source}, p.Noise)
		require.Equal(t, []float64{c.dollars, 3}, []float64{*p.Dollars, *p.Hours})
	}
}

func TestScriptedHistorySaysNothingOfARealModel(t *testing.T) {
	history := ran(fresh("old", "m", 4, 2), 8, 1)
	for i := range history.Trials {
		history.Trials[i].Scripted = true
	}
	require.Nil(t, Build(Request{Own: fresh("new", "m", 4, 3), Lab: []notebook.Results{history}}).Hours)
}

func TestBudgetsBuyWholeBlocksOfWhatIsLeft(t *testing.T) {
	own := ran(fresh("part", "m", 4, 3), 2, 1)
	own.Plan.Experiment.Budget = experiments.Budget{Cost: 100, Time: 2 * time.Hour}
	for _, c := range []struct {
		limit  Limit
		trials int
	}{{Limit{}, 8}, {Limit{Dollars: new(1.0)}, 0}, {Limit{Dollars: new(7.0)}, 6}, {Limit{Dollars: new(40.0)}, 36}, {Limit{Hours: new(0.4)}, 0}} {
		p := Build(Request{Own: own, Seconds: 3600, Lab: []notebook.Results{own}, Limit: c.limit})
		require.Equal(t, c.trials, p.Budget.Buys.Left)
		require.Contains(t, text(t, p), "Done: 4 (spent: $4.00). Left: 20. Cost: about $20.00.")
		require.Contains(t, p.Arms[0].Cost.Basis, Basis{SameArm, true, 2})
	}
}

func TestTooFewTasksDetectNothing(t *testing.T) {
	p := Build(Request{Own: fresh("new", "m", 2, 500)})
	require.Nil(t, p.Power)
	require.Contains(t, text(t, p), "at least 3 tasks")
}

func TestATierGoesByTheRequestAndNotByTheTrial(t *testing.T) {
	tiered := func(results notebook.Results) notebook.Results {
		for i := range results.Plan.Experiment.Arms {
			results.Plan.Experiment.Arms[i].Model.Price = &experiments.Price{Input: 1, Tier: &prices.Tier{Above: 200_000, Price: prices.Price{Input: 5}}}
		}
		return results
	}
	for _, c := range []struct {
		history notebook.Results
		turns   int
		dollars float64
	}{{fresh("old", "m", 4, 2), 10, 1}, {fresh("old", "m", 4, 2), 2, 5}, {tiered(fresh("old", "m", 4, 2)), 10, 1.5}} {
		history := ran(c.history, 8, 1)
		for i := range history.Trials {
			history.Trials[i].Turns, history.Trials[i].Cost = &c.turns, new(1.5)
		}
		p := Build(Request{Own: tiered(fresh("new", "m", 4, 3)), Lab: []notebook.Results{history}})
		require.Equal(t, c.dollars, *p.Arms[0].Cost.Mean)
	}
}
