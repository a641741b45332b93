package report

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

func armLoses(_, arm, _ int) float64          { return float64(1 - arm) }
func halfSolved(task, _, _ int) float64       { return float64(task % 2) }
func coinToss(task, arm, attempt int) float64 { return float64((task + arm*task/2 + attempt) % 2) }

func edited(results notebook.Results, edit func(*notebook.Trial)) notebook.Results {
	for i := range results.Trials {
		edit(&results.Trials[i])
	}
	return results
}

// priced has a control trial cost a dollar.
func priced(results notebook.Results, armCost float64) notebook.Results {
	return edited(results, func(t *notebook.Trial) { t.Cost = new(map[string]float64{"control": 1, "decide": armCost}[t.Arm]) })
}

func imported(results notebook.Results) notebook.Results {
	results.Plan.Experiment.Imported = true
	return results
}

type situation struct {
	name     string
	results  notebook.Results
	action   Action
	concerns []Concern
}

func situations() []situation {
	partialCredit := func(_, arm, attempt int) float64 { return []float64{float64(oneIf(attempt <= 3)), 0.8}[arm] }
	tinyGain := func(task, arm, _ int) float64 { return 0.5 + float64(task)/1000 + 0.03*float64(arm) }
	breaksTwo := func(task, arm, _ int) float64 { return float64(oneIf(task < 20 && task >= 2*arm)) }
	gappy := imported(twoArms(10, 6, coinToss))
	gappy.Trials = lists.Filter(gappy.Trials, func(t notebook.Trial) bool { return t.Arm == "control" || *t.Score > 0 })
	screened := twoArms(4, 5, armWins)
	screened.Plan.Experiment.Design.Effect = 0.1
	screened.Plan.Experiment.Screening.LeftOut = names("easy-", 8)
	return []situation{
		{"better", twoArms(6, 4, armWins), Adopt, nil},
		{"worse", twoArms(6, 4, armLoses), Drop, nil},
		{"tied and cheaper", priced(twoArms(20, 10, halfSolved), 0.5), Adopt, nil},
		{"tied and dearer", priced(twoArms(20, 10, halfSolved), 2), Drop, nil},
		{"tied at much the same cost", priced(twoArms(20, 10, halfSolved), 0.99), Either, nil},
		{"a gain below the effect", priced(twoArms(30, 10, tinyGain), 1), Either, nil},
		{"a better score with no pass", twoArms(20, 5, partialCredit), Review, []Concern{PassesDisagree}},
		{"tied with broken tasks", twoArms(40, 10, breaksTwo), Review, []Concern{BrokenTasks}},
		{"better by cheating", edited(twoArms(6, 4, armWins), func(t *notebook.Trial) { t.Flags = []string{flags.RewroteTest} }), Review, []Concern{FlaggedTrials}},
		{"better on screened tasks", screened, Review, []Concern{ScreenedTasks}},
		{"open", twoArms(40, 2, coinToss), RunMore, nil},
		{"open and imported", imported(twoArms(40, 2, coinToss)), RunMore, nil},
		{"open and out of budget", cutShort(twoArms(6, 3, coinToss), 24, notebook.OutOfBudget, ""), Undecided, nil},
		{"one task", twoArms(1, 5, armWins), AddTasks, nil},
		{"unfinished", cutShort(twoArms(8, 9, armWins), 32, notebook.Cancelled, ""), Finish, nil},
		{"missing rows", gappy, Fix, nil},
		{"tied but for invalid trials", edited(twoArms(20, 10, halfSolved), func(t *notebook.Trial) {
			if t.Arm == "decide" && t.Attempt > 6 {
				invalidate(t, "the server is down")
			}
		}), Fix, nil},
	}
}

func TestTheAdviceFollowsTheVerdict(t *testing.T) {
	const screenLines = 24
	var all strings.Builder
	for _, s := range situations() {
		r := Build(s.results)
		d := r.Comparisons[0].Decision
		require.Equal(t, s.action, d.Action, s.name)
		require.ElementsMatch(t, s.concerns, d.Concerns, s.name)
		var short strings.Builder
		require.NoError(t, r.Write(&short, render.Terminal))
		require.LessOrEqual(t, strings.Count(short.String(), "\n"), screenLines, s.name)
		all.WriteString("=== " + s.name + "\n" + short.String() + "\n")
	}
	requireGolden(t, "advice.txt", all.String())
}

func TestTheShortReportRanksTheArms(t *testing.T) {
	for format, extension := range map[render.Format]string{render.Terminal: ".txt", render.Markdown: ".md"} {
		var short strings.Builder
		require.NoError(t, Build(eventful()).Write(&short, format))
		requireGolden(t, "short"+extension, short.String())
	}
}

func TestMoreTrialsArePricedAtBothArmsCosts(t *testing.T) {
	r := Build(priced(twoArms(40, 2, coinToss), 3))
	d := r.Comparisons[0].Decision
	require.Positive(t, d.MoreTrials)
	require.InDelta(t, 2*float64(d.MoreTrials), *d.MoreCost, 1e-6)
	require.InDelta(t, 6, *r.Arms[1].CostPerPass, 1e-9)
}

func TestAStoppedSequentialTestAsksForNoTrials(t *testing.T) {
	results := twoArms(3, 1, armWins)
	results.Plan.Experiment.Design.Kind, results.Plan.Experiment.Design.Effect = experiments.Sequential, 0.2
	d := Build(results).Comparisons[0].Decision
	require.Equal(t, Undecided, d.Action)
	require.Zero(t, d.MoreTrials)
}

func TestOnlyASettledVerdictIsActedOn(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		gain, credit := random.Float64()-0.5, random.Float64()
		c := Build(twoArms(1+random.IntN(12), 1+random.IntN(8), func(_, arm, _ int) float64 {
			return max(credit*float64(arm), float64(oneIf(random.Float64() < 0.5+gain*float64(arm))))
		})).Comparisons[0]
		switch d := c.Decision; d.Action {
		case Adopt:
			require.True(t, c.found(analysis.Better) && d.PassRates.Difference >= 0 || c.settled() && d.Cost == Cheaper, c)
		case Drop:
			require.True(t, c.found(analysis.Worse) || c.settled() && d.Cost == Dearer, c)
		default:
			require.Equal(t, d.Action == Either || d.Action == Review, c.settled(), c)
		}
	}
}
