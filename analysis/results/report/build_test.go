package report

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

func TestOnlyFinishedDesignsGiveFindings(t *testing.T) {
	for state, want := range map[notebook.State]analysis.Verdict{
		notebook.Finished: analysis.GeneralFinding, notebook.OutOfBudget: analysis.GeneralFinding,
		notebook.Running: analysis.Lead, notebook.Paused: analysis.Lead, notebook.Interrupted: analysis.Lead,
		notebook.Cancelled: analysis.Lead, notebook.Halted: analysis.Lead,
	} {
		require.Equal(t, want, Build(cutShort(twoArms(8, 3, armWins), 20, state, "")).Comparisons[0].Verdict, state)
	}
}

func TestOutOfBudgetStopsAtTheFirstIncompleteBlock(t *testing.T) {
	results := cutShort(twoArms(8, 3, armWins), 30, notebook.OutOfBudget, "")
	results.Trials = slices.Delete(results.Trials, 15, 16) // from the eighth block
	invalidate(&results.Trials[0], "disk full")            // ended, so it breaks nothing
	r := Build(results)
	require.Equal(t, []int{48, 29, 15}, []int{r.Planned, r.Trials, r.Stragglers})
	c := r.Comparisons[0]
	require.Equal(t, []int{6, 6, 1}, []int{c.ArmTrials, c.ControlTrials, c.InvalidBlocks})
}

func TestFinishedRaggedResultsUseEveryTrial(t *testing.T) {
	results := twoArms(4, 3, armWins)
	results.Trials = results.Trials[1:]
	c := Build(results).Comparisons[0]
	require.Equal(t, []int{12, 11}, []int{c.ArmTrials, c.ControlTrials})
}

func TestInvalidTrialThatCouldUndoAFindingMakesALead(t *testing.T) {
	results := twoArms(7, 1, armWins)
	invalidate(&results.Trials[1], "disk full")
	require.Equal(t, analysis.GeneralFinding, Build(results).Comparisons[0].Verdict, "its block can at worst be a tie")
	results.Trials[0].Score = new(1.0)
	c := Build(results).Comparisons[0]
	require.Equal(t, analysis.Lead, c.Verdict)
	require.Equal(t, []analysis.Flag{analysis.DependsOnInvalid}, c.Flags)
}

func TestInvalidTrialSparesOtherArms(t *testing.T) {
	r := Build(eventful())
	require.Equal(t, []int{18, 17}, lists.Map(r.Comparisons, func(c Comparison) int { return c.ControlTrials }))
}

func TestEveryFormatShowsTheDenominator(t *testing.T) {
	results := night([]string{"task"}, []string{"solo"}, 100, func(_, _, attempt int) float64 { return min(1, float64((attempt-1)/20)) })
	for i := range 10 {
		invalidate(&results.Trials[i], "server down")
	}
	for format, want := range map[render.Format]string{
		render.Terminal: `(?s)100 +80 +0 +10 +10\n.*in no mean`,
		render.Markdown: `(?s)\| 100 \| 80 \| 0 \| 10 \| 10 \|.*in no mean`,
		render.JSON:     `(?s)in no mean.*"passed": 80,\s+"partial": 0,\s+"failed": 10,\s+"invalid": 10`,
		render.CSV:      `solo,100,80,0,10,10,.*left out`,
	} {
		require.Regexp(t, want, written(t, results, format))
	}
}

func TestBadScoresBecomeInvalid(t *testing.T) {
	results := night([]string{"task"}, []string{"solo"}, 6, func(_, _, _ int) float64 { return 1 })
	for i, bad := range []*float64{new(math.NaN()), new(math.Inf(1)), new(7.0), new(-1.0), nil} {
		results.Trials[i].Score = bad
	}
	r := Build(results)
	require.Equal(t, ScoreCounts{Trials: 6, Passed: 1, Invalid: 5, Mean: new(1.0)}, r.Arms[0].ScoreCounts)
	require.Equal(t, "score 7 is not between 0 and 1", r.Invalid[2].Cause)
	require.Contains(t, writtenTrials(t, results.Trials, render.JSON), `"score": null`)
	require.Equal(t, 7.0, *results.Trials[2].Score, "the caller's trials are untouched")
}

func TestTimeoutCountsAtItsCap(t *testing.T) {
	results := twoArms(1, 1, func(_, _, _ int) float64 { return 1 })
	task := &results.Plan.Experiment.Tasks[0]
	task.Tickets, task.Budget.TicketTime = make([]tasks.Ticket, 1), time.Minute
	results.Trials[1].Outcome, results.Trials[1].Seconds = transcript.TimeLimit, new(64.0)
	r := Build(results)
	require.Equal(t, 1, r.Arms[1].Passed)
	require.Equal(t, map[transcript.Outcome]int{transcript.TimeLimit: 1}, r.Arms[1].Outcomes)
	require.Equal(t, 60.0, *r.Arms[1].Use.Seconds)
	require.Equal(t, 1.0, r.Comparisons[0].Ratios.Seconds.ArmCapped)
}

func TestUnknownCostIsNotFree(t *testing.T) {
	results := twoArms(1, 2, armWins)
	results.Spent, results.Trials[1].Cost = nil, nil
	results.Trials[0].Cost, results.Trials[2].Cost = new(0.0), new(0.0)
	r := Build(results)
	require.Equal(t, new(0.0), r.Arms[0].Use.Cost)
	require.Nil(t, r.Arms[1].Use.Cost)
	require.Nil(t, r.Comparisons[0].Ratios.Cost)
	require.Regexp(t, `(?s)Total spend: unknown.*control +\$0\.00 .*decide +unknown`, written(t, results, render.Terminal))
	require.Equal(t, "$0.00031", render.Dollars(new(0.00031)))
}

func TestAnyResultsCanBeWrittenInAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 60 {
		results := night(names("task-", 1+random.IntN(6)), names("arm-", 1+random.IntN(3)), 1+random.IntN(3),
			func(_, _, _ int) float64 { return float64(random.IntN(3)) / 2 })
		for i := range results.Trials {
			if random.IntN(4) == 0 {
				invalidate(&results.Trials[i], "trouble")
			}
		}
		results.Trials = lists.Filter(results.Trials, func(notebook.Trial) bool { return random.IntN(8) > 0 })
		results.State = []notebook.State{notebook.Finished, notebook.OutOfBudget, notebook.Running}[random.IntN(3)]
		before := lists.Map(formats, func(format render.Format) string { return written(t, results, format) })
		trials := results.Trials
		random.Shuffle(len(trials), func(i, j int) { trials[i], trials[j] = trials[j], trials[i] })
		for i, format := range formats {
			require.Equal(t, before[i], written(t, results, format))
			require.NotRegexp(t, `NaN|Inf\b|%!|"(arms|comparisons|tasks|flags|unshared_tasks|invalid_trials)": null`, before[i])
		}
	}
}

func BenchmarkReport(b *testing.B) {
	for _, shape := range [][3]int{{80, 13, 5}, {250, 13, 5}, {10, 2, 5000}, {5000, 2, 10}, {80, 13, 96}} {
		for _, fractional := range []bool{false, true} {
			b.Run(fmt.Sprintf("%dx%dx%d/fractional=%t", shape[0], shape[1], shape[2], fractional), func(b *testing.B) {
				random := rand.New(rand.NewPCG(1, 1))
				results := night(names("task-", shape[0]), names("arm-", shape[1]), shape[2], func(_, _, _ int) float64 {
					if fractional {
						return random.Float64()
					}
					return float64(random.IntN(2))
				})
				for b.Loop() {
					require.NoError(b, Build(results).Write(io.Discard, render.Terminal))
				}
			})
		}
	}
}

func BenchmarkWriteTrials(b *testing.B) {
	results := twoArms(1000, 5, armWins)
	for _, format := range formats {
		b.Run(string(format), func(b *testing.B) {
			for b.Loop() {
				require.NoError(b, WriteTrials(io.Discard, results, format))
			}
		})
	}
}
