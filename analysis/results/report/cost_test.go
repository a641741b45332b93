package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

// saver has an arm with a steady score, whose trials cost a share of the control's. Both take the same time.
func saver(control, arm, share float64) notebook.Results {
	results := twoArms(10, 20, func(_, side, _ int) float64 { return []float64{control, arm}[side] })
	for i := range results.Trials {
		cost := (1 + float64(i/2%5)/10) * []float64{1, share}[i%2]
		results.Trials[i].Cost, results.Trials[i].Seconds = &cost, new(60.0+float64(i/2%5))
	}
	results.Plan.Experiment.Design.Effect = 0.1
	return results
}

func TestCheaperNeedsBothNoLossAndASaving(t *testing.T) {
	unpriced := saver(0.8, 0.8, 0.5)
	unpriced.Trials[1].Cost = nil
	for name, c := range map[string]struct {
		results  notebook.Results
		question CheaperQuestion
		verdict  SavingVerdict
		action   Action
	}{
		"as good for half":         {saver(0.8, 0.8, 0.5), CheaperQuestion{}, IsCheaper, Adopt},
		"a loss under the effect":  {saver(0.8, 0.78, 0.5), CheaperQuestion{}, IsCheaper, Adopt},
		"saves by giving up":       {saver(0.8, 0.5, 0.5), CheaperQuestion{}, NotCheaper, Drop},
		"the same, but tolerated":  {saver(0.8, 0.5, 0.5), CheaperQuestion{Margin: 0.4}, IsCheaper, Adopt},
		"dearer":                   {saver(0.8, 0.8, 2), CheaperQuestion{}, NotCheaper, Drop},
		"dearer, and better":       {saver(0.5, 1, 2), CheaperQuestion{}, NotCheaper, Adopt},
		"no quicker":               {saver(0.8, 0.8, 0.5), CheaperQuestion{Unit: experiments.Time, Limit: 100}, NotCheaper, Drop},
		"a runaway could undo it":  {saver(0.8, 0.8, 0.5), CheaperQuestion{Limit: 1000}, SavingUndecided, RunMore},
		"nothing passes":           {saver(0, 0, 0.5), CheaperQuestion{}, SavingUndecided, AddTasks},
		"one trial's cost unknown": {unpriced, CheaperQuestion{}, SavingUndecided, Fix},
		"unfinished":               {cutShort(saver(0.8, 0.8, 0.5), 380, notebook.Cancelled, ""), CheaperQuestion{}, SavingUndecided, Finish},
	} {
		t.Run(name, func(t *testing.T) {
			asked, err := c.question.Ask(c.results)
			require.NoError(t, err)
			got := Build(asked).Comparisons[0]
			require.Equal(t, c.verdict, got.Saving.Verdict)
			require.Equal(t, c.action, got.Decision.Action)
		})
	}
}

func TestASequentialDesignAnswersOnlyItsOwnQuestion(t *testing.T) {
	results := saver(0.8, 0.8, 0.5)
	results.Plan.Experiment.Design.Kind = experiments.Sequential
	_, err := CheaperQuestion{}.Ask(results)
	require.Error(t, err)
}

func TestOnlyAWrittenTimeLimitCountsAsTheWorstCase(t *testing.T) {
	for limit, want := range map[time.Duration]SavingVerdict{30 * time.Minute: IsCheaper, time.Hour: SavingUndecided} {
		results := saver(0.8, 0.8, 0.5)
		for i := range results.Trials {
			results.Trials[i].Seconds = results.Trials[i].Cost
		}
		e := &results.Plan.Experiment
		e.Design.Goal, e.Design.Cost = experiments.Cheaper, experiments.Time
		for i := range e.Tasks {
			e.Tasks[i].Tickets, e.Tasks[i].Budget.TicketTime = make([]tasks.Ticket, 1), limit
		}
		got := Build(results).Comparisons[0].Saving
		require.Equal(t, want, got.Verdict)
		require.Equal(t, want == IsCheaper, got.LimitAssumed)
	}
}
