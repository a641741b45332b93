package retrieval

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/pooling"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

func TestTasksGoByPassRateWithoutDocsAndThenByRank(t *testing.T) {
	arm := experiments.Arm{Docs: &experiments.Docs{K: 5, Search: "lexical"}}
	var (
		experiment experiments.Experiment
		tickets    []Ticket
		history    = pooling.History{}
	)
	for _, one := range []struct {
		name         string
		passes, rank int
	}{{"easy", 40, 1}, {"lost", 20, 0}, {"hard", 0, 1}, {"far", 20, 8}, {"near", 20, 2}} {
		task := tasks.Task{Name: one.name, Tickets: []tasks.Ticket{{Relevant: []string{"a.md"}}}}
		experiment.Tasks = append(experiment.Tasks, task)
		tickets = append(tickets, Ticket{Task: one.name, Ranks: map[string]int{"lexical": one.rank}})
		past := func(arm *experiments.Arm, score float64) pooling.PastTrial {
			return pooling.PastTrial{Trial: &notebook.Trial{Score: &score}, ArmPlan: arm, Pass: 1, Version: pooling.VersionOf(task.WithoutRelevant())}
		}
		for i := range 40 {
			history[one.name] = append(history[one.name], past(&experiments.Arm{}, float64(min(max(one.passes-i, 0), 1))), past(&arm, 1))
		}
	}
	result := Build(experiment, arm, 0, tickets, history)
	require.Equal(t, []string{"near", "far", "lost", "hard", "easy"}, lists.Map(result.Tickets, func(t Ticket) string { return t.Task }))
	require.InDelta(t, 3.0/5, result.Searches[0].Recall, 1e-9)
	require.InDelta(t, (1+1+1.0/8+1.0/2)/5, result.Searches[0].MRR, 1e-9)
}
