package tasklist

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/pooling"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

var (
	task     = tasks.Task{Name: "t", Tickets: []tasks.Ticket{{Prompt: "Do it."}}}
	small    = experiments.Arm{Name: "small", Model: experiments.Model{API: experiments.OpenAIChat, ID: "small"}}
	large    = experiments.Arm{Name: "large", Model: experiments.Model{API: experiments.OpenAIChat, ID: "large"}}
	scripted = experiments.Arm{Name: "scripted", Model: experiments.Model{API: experiments.Scripted, Script: "s"}}
	imported = experiments.Arm{Name: "imported"}
)

// ran makes an experiment with one arm and one task. A negative score is an invalid trial.
func ran(task tasks.Task, arm experiments.Arm, scores ...float64) notebook.Results {
	return notebook.Results{
		Plan: notebook.Plan{Experiment: experiments.Experiment{Name: arm.Name, Tasks: []tasks.Task{task}, Arms: []experiments.Arm{arm}}},
		Trials: lists.Map(scores, func(score float64) notebook.Trial {
			trial := notebook.Trial{Task: task.Name, Arm: arm.Name, Scripted: arm.Name == scripted.Name}
			if score >= 0 {
				trial.Score = &score
			}
			if arm.Name != imported.Name {
				trial.TaskDigest = task.Digest()
			}
			return trial
		}),
	}
}

func mixedLab() []notebook.Results {
	hurried, edited := task, task
	hurried.Budget.TicketTurns, edited.Base = 5, 0.5
	return []notebook.Results{
		ran(task, small, 0, 0, 0, -1), ran(hurried, large, 0, 0), ran(edited, small, 1, 1, 0.5),
		ran(tasks.Task{Name: "t"}, imported, 0), ran(task, scripted, 1, 1),
		ran(task, experiments.Arm{Name: "o", Agent: experiments.Oracle}, 1),
		ran(tasks.Task{Name: "u"}, experiments.Arm{Name: "n", Agent: experiments.Nop}, 0),
	}
}

func TestWhatIsPooled(t *testing.T) {
	list, err := Build(mixedLab(), "", nil)
	require.NoError(t, err)
	require.ElementsMatch(t, []string{
		"t scripted=false 0/6, 1 invalid: floor",
		"t scripted=false 2/4, 0 invalid: informative",
		"t scripted=true 2/2, 0 invalid: too_few_runs",
		"u scripted=false 0/0, 0 invalid: too_few_runs",
	}, lists.Map(list.Tasks, func(t Task) string {
		return fmt.Sprintf("%s scripted=%t %d/%d, %d invalid: %s", t.Name, t.Scripted, t.Passed, t.Trials, t.Invalid, t.Label)
	}))
	require.Nil(t, list.Tasks[3].PassRate)
}

func TestOneArm(t *testing.T) {
	list, err := Build(mixedLab(), "large", nil)
	require.NoError(t, err)
	require.Equal(t, 2, list.Tasks[0].Trials)
	_, err = Build(mixedLab(), "o", nil)
	require.ErrorContains(t, err, "imported, large, scripted, small")
}

func TestHistoryPrefersTheArmsOwnModel(t *testing.T) {
	history, unseen := pooling.HistoryOf(mixedLab()), small
	unseen.Model.ID = "unseen"
	require.Equal(t, []int{3, 2, 6, 2}, lists.Map([]experiments.Arm{small, large, unseen, scripted},
		func(arm experiments.Arm) int { return len(history.Closest(task, arm)) }))
}
