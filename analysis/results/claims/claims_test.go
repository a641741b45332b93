package claims

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// study is a finished experiment of one attempt, in which one arm always passes and the others never do.
type study struct {
	name     string
	tasks    int
	arms     []string // the control first
	winner   string
	scripted bool
}

func (s study) store(t *testing.T, lab *notebook.Lab) *notebook.Experiment {
	planned := experiments.Experiment{Name: s.name, Control: s.arms[0]}
	for _, name := range s.arms {
		planned.Arms = append(planned.Arms, experiments.Arm{Name: name, Prompt: experiments.Prompt{Append: name}})
	}
	for i := range s.tasks {
		planned.Tasks = append(planned.Tasks, tasks.Task{Name: fmt.Sprint("t", i), Attempts: 1})
	}
	experiment, err := lab.Draft(planned)
	require.NoError(t, err)
	require.NoError(t, experiment.Register())
	for _, block := range planned.Blocks() {
		for _, id := range planned.TrialsOf(block) {
			slot, err := experiment.Slot(id)
			require.NoError(t, err)
			score := map[bool]float64{true: 1}[id.Arm == s.winner]
			require.NoError(t, slot.Save(&notebook.Record{Trial: notebook.Trial{Outcome: transcript.Finished, Score: &score, Scripted: s.scripted}}))
		}
	}
	require.NoError(t, experiment.SaveStatus(notebook.Status{State: notebook.Finished}))
	return experiment
}

func TestASecondExperimentMovesAClaim(t *testing.T) {
	for name, c := range map[string]struct {
		second        study
		better, worse analysis.ClaimStatus
	}{
		"the other way round": {study{"second", 7, []string{"new", "old"}, "new", false}, analysis.Established, analysis.Contradicted},
		"the opposite":        {study{"second", 7, []string{"new", "old"}, "old", false}, analysis.Contradicted, analysis.Established},
		"neither the control": {study{"second", 7, []string{"base", "new", "old"}, "new", false}, analysis.ClaimLead, analysis.Contradicted},
		"scripted":            {study{"second", 3, []string{"old", "new"}, "old", true}, analysis.ClaimLead, analysis.Contradicted},
	} {
		lab, err := notebook.Create(t.Context(), filepath.Join(t.TempDir(), "lab"))
		require.NoError(t, err)
		first := study{"first", 1, []string{"old", "new"}, "new", false}.store(t, lab)
		for _, direction := range []string{"better", "worse"} {
			_, err := first.AddClaim("it matters", "new", direction)
			require.NoError(t, err)
		}
		c.second.store(t, lab)
		all, err := Build(lab)
		require.NoError(t, err)
		require.Equal(t, []analysis.ClaimStatus{c.better, c.worse}, []analysis.ClaimStatus{all[0].Standing, all[1].Standing}, name)
	}
}

func TestAClaimPaysOnceForARepeat(t *testing.T) {
	lab, err := notebook.Create(t.Context(), filepath.Join(t.TempDir(), "lab"))
	require.NoError(t, err)
	_, err = study{"first", 3, []string{"old", "new"}, "new", false}.store(t, lab).AddClaim("it matters", "new", "better")
	require.NoError(t, err)
	study{"second", 7, []string{"old", "new"}, "new", false}.store(t, lab)
	all, err := Build(lab)
	require.NoError(t, err)
	second := all[0].Evidence[1].Comparison
	require.Equal(t, []string{"first"}, second.Earlier)
	require.Greater(t, 2*second.Adjusted, analysis.Alpha, "paying again would lose the finding")
	require.Equal(t, analysis.Established, all[0].Standing)
}

func TestAClaimSaysThatItsEvidenceWasScreened(t *testing.T) {
	for _, leftOut := range [][]string{nil, {"easy"}} {
		c := Claim{Evidence: []Evidence{{ScreenedOut: leftOut, source: &source{Experiment: &notebook.Experiment{}}}}}
		c.judge()
		require.Equal(t, leftOut != nil, c.Screened)
		require.Len(t, c.section().Notes, len(leftOut))
	}
}

func TestAnImportedCopyIsNotCountedBesideItsOriginal(t *testing.T) {
	lab, err := notebook.Create(t.Context(), filepath.Join(t.TempDir(), "lab"))
	require.NoError(t, err)
	first := study{"first", 7, []string{"old", "new"}, "new", false}.store(t, lab)
	_, err = first.AddClaim("it matters", "new", "better")
	require.NoError(t, err)
	results, err := first.Results()
	require.NoError(t, err)
	for name, suffix := range map[string]string{"copy": "", "other": " elsewhere"} {
		request := imports.Request{Name: name, Control: "old"}
		for _, trial := range results.Trials {
			trial.Source = new(trial.Identity())
			trial.Source.ID += suffix
			request.Entries = append(request.Entries, imports.Entry{Trial: trial})
		}
		_, err = imports.Add(t.Context(), lab, request)
		require.NoError(t, err)
	}
	all, err := Build(lab)
	require.NoError(t, err)
	leftOut := map[string]string{}
	for _, e := range all[0].Evidence {
		leftOut[e.Experiment] = e.LeftOut
	}
	require.Equal(t, map[string]string{"first": "", "copy": "it repeats trials of first", "other": ""}, leftOut)
}
