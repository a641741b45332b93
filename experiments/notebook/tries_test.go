package notebook_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/experiments/notebook/pooling"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// These tests are outside the package, since they import trials.
var (
	newLab, register, slotOf = notebook.NewTestLab, notebook.RegisterForTest, notebook.SlotForTest
	scored, resultsOf        = notebook.ScoredForTest, notebook.ResultsForTest
)

// entryOf takes attempt 0 for none.
func entryOf(task, arm string, attempt int, score float64) imports.Entry {
	trial := scored(score, 0).Trial
	trial.Task, trial.Arm, trial.Attempt, trial.Unpaired = task, arm, attempt, attempt == 0
	return imports.Entry{Trial: trial}
}

// tossed is a table of ten tasks whose scores are coin tosses.
func tossed(seed uint64, attempts []int, arms ...string) (entries []imports.Entry) {
	random := rand.New(rand.NewPCG(seed, 1))
	for _, attempt := range attempts {
		for _, arm := range arms {
			for task := range 10 {
				entries = append(entries, entryOf(fmt.Sprint("t", task), arm, attempt, float64(random.IntN(2))))
			}
		}
	}
	return entries
}

func importAs(t *testing.T, lab *notebook.Lab, name, control string, entries []imports.Entry) *notebook.Experiment {
	_, err := imports.Add(t.Context(), lab, imports.Request{Name: name, Control: control, Source: "t.csv", Entries: entries})
	require.NoError(t, err)
	experiment, err := lab.Experiment(name)
	require.NoError(t, err)
	return experiment
}

// ran stores an experiment with a score on its first tasks. Its two arms are told apart by their prompts.
func ran(t *testing.T, lab *notebook.Lab, name string, scoredTasks int, control, arm string) *notebook.Experiment {
	planned := experiments.Experiment{Name: name, Control: "control", Arms: []experiments.Arm{
		{Name: "control", Prompt: experiments.Prompt{Append: control}}, {Name: "new", Prompt: experiments.Prompt{Append: arm}},
	}}
	for task := range 4 {
		planned.Tasks = append(planned.Tasks, tasks.Task{Name: fmt.Sprint("t", task), Attempts: 1})
	}
	experiment := register(t, lab, planned)
	for _, block := range planned.Blocks()[:scoredTasks] {
		for _, id := range planned.TrialsOf(block) {
			slot, err := experiment.Slot(id)
			require.NoError(t, err)
			require.NoError(t, slot.Save(scored(1, 1)))
		}
	}
	return experiment
}

func corrected(entries []imports.Entry) []imports.Entry {
	entries = slices.Clone(entries)
	entries[3].Score = new(1 - *entries[3].Score)
	return entries
}

func TestWhichImportsAreLooks(t *testing.T) {
	type step struct {
		control string
		entries []imports.Entry
	}
	night := func(attempt int, arms ...string) step { return step{entries: tossed(1, []int{attempt}, arms...)} }
	both, unscored := night(1, "control", "a"), night(2, "control", "a")
	for i := range unscored.entries {
		unscored.entries[i].Score = nil
	}
	three := night(1, "control", "a", "b")
	for name, c := range map[string]struct {
		steps          []step
		looks, planned int
	}{
		"the same rows":            {[]step{both, both}, 0, 0},
		"arm by arm":               {[]step{night(1, "control"), night(2, "control"), night(1, "a"), night(1, "b")}, 0, 0},
		"only invalid trials":      {[]step{both, unscored}, 0, 0},
		"night after night":        {[]step{both, night(2, "control", "a"), night(3, "control", "a")}, 2, 20},
		"more of the control":      {[]step{both, night(2, "control")}, 1, 20},
		"more of each arm in turn": {[]step{three, night(2, "a"), night(2, "b")}, 1, 30},
		"the other way round":      {[]step{both, {"a", both.entries}}, 0, 0},
		"another of three":         {[]step{three, {"a", three.entries}}, 1, 30},
	} {
		lab := newLab(t)
		var got notebook.Protocol
		for _, s := range c.steps {
			got = resultsOf(t, importAs(t, lab, "e", s.control, s.entries)).Protocol
		}
		require.Equal(t, []int{c.looks, c.planned}, []int{got.Looks(), len(got.PlannedTrials)}, name)
	}
}

func TestEarlierRunsOfTheSameArms(t *testing.T) {
	lab := newLab(t)
	first := ran(t, lab, "z-first", 4, "x", "y")
	ran(t, lab, "pilot", 2, "x", "y")
	ran(t, lab, "other", 4, "x", "z")
	ran(t, lab, "reversed", 3, "y", "x")
	broken := ran(t, lab, "broken", 0, "x", "y")
	require.NoError(t, os.WriteFile(filepath.Join(lab.Dir, "experiments", broken.Name(), "plan-1.json"), []byte("{"), 0o600))
	require.Equal(t, map[string][]string{"new": {"reversed", "z-first"}}, resultsOf(t, ran(t, lab, "last", 0, "x", "y")).Earlier)
	require.Empty(t, resultsOf(t, first).Earlier)
}

func TestEarlierImportsNeedMoreThanNames(t *testing.T) {
	attempts := []int{1, 2, 3}
	table, unrelated := tossed(1, attempts, "control", "new"), tossed(2, attempts, "control", "new")
	edited := func(entries []imports.Entry, edit func(*imports.Entry)) []imports.Entry {
		return lists.Map(entries, func(e imports.Entry) imports.Entry { edit(&e); return e })
	}
	ids := 0
	withSettings := func(e *imports.Entry) {
		ids++
		e.Source = &notebook.Provenance{Tool: "harbor", ID: fmt.Sprint(ids), ArmDigest: "same"}
	}
	for name, c := range map[string]struct {
		first, second []imports.Entry
		claim, tied   bool
	}{
		"names alone":       {table, unrelated, false, false},
		"a claim":           {table, unrelated, true, true},
		"scripted":          {table, edited(unrelated, func(e *imports.Entry) { e.Scripted = true }), true, false},
		"the same settings": {edited(table, withSettings), edited(unrelated, withSettings), false, true},
		"an exact copy":     {table, table, true, false},
		"a corrected score": {table, corrected(table), false, true},
		"a subset":          {table, table[:40], false, true},
		"a superset":        {table[:40], table, false, true},
	} {
		lab := newLab(t)
		if first := importAs(t, lab, "first", "", c.first); c.claim {
			_, err := first.AddClaim("it helps", "new", "better")
			require.NoError(t, err)
		}
		require.Equal(t, c.tied, len(resultsOf(t, importAs(t, lab, "second", "", c.second)).Earlier["new"]) == 1, name)
	}
}

func TestANewNameDoesNotHideFurtherImports(t *testing.T) {
	lab, table := newLab(t), tossed(1, []int{1, 2}, "control", "new")
	importAs(t, lab, "nightly", "", table[:20])
	importAs(t, lab, "nightly", "", table)
	require.Equal(t, []string{"nightly"}, resultsOf(t, importAs(t, lab, "fresh", "", table)).Earlier["new"])
}

func pastOf(t *testing.T, lab *notebook.Lab) []pooling.PastTrial {
	all, err := lab.All()
	require.NoError(t, err)
	return pooling.Past(all)
}

func TestATrialCountsOnceUnderAnyName(t *testing.T) {
	attempts := []int{1, 2, 3, 4}
	for seed := range uint64(5) {
		table, unnumbered := tossed(seed, attempts, "control", "new"), tossed(seed, []int{0, 0, 0, 0}, "control", "new")
		backwards := slices.Clone(unnumbered)
		slices.Reverse(backwards)
		reused := append(lists.Filter(table, func(e imports.Entry) bool { return e.Arm == "control" }), tossed(9, attempts, "other")...)
		for name, c := range map[string]struct {
			first, second []imports.Entry
			want          int
		}{
			"again":                 {table, table, 80},
			"corrected":             {table, corrected(table), 80},
			"a subset":              {table, table[:20], 80},
			"a superset":            {table[:20], table, 80},
			"unnumbered, reordered": {unnumbered, backwards, 80},
			"the control reused":    {table, reused, 120},
			"independent":           {table, tossed(seed+10, attempts, "control", "new"), 160},
		} {
			lab := newLab(t)
			importAs(t, lab, "first", "", c.first)
			importAs(t, lab, "second", "", c.second)
			past := pastOf(t, lab)
			require.Len(t, past, c.want, name)
			require.Len(t, lists.Filter(past, func(p pooling.PastTrial) bool { return p.Experiment == "second" }), len(c.second), name)
		}
	}
}

func TestRunsAreNeverCopiesButTheirExportsAre(t *testing.T) {
	lab := newLab(t)
	trials := resultsOf(t, ran(t, lab, "monday", 4, "x", "y")).Trials
	ran(t, lab, "tuesday", 4, "x", "y")
	importAs(t, lab, "folder", "", lists.Map(trials, func(trial notebook.Trial) imports.Entry {
		trial.Source = new(trial.Identity())
		return imports.Entry{Trial: trial}
	}))
	importAs(t, lab, "table", "", lists.Map(trials, func(trial notebook.Trial) imports.Entry { return imports.Entry{Trial: trial} }))
	counts := map[string]int{}
	for _, trial := range pastOf(t, lab) {
		counts[trial.Experiment]++
	}
	require.Equal(t, map[string]int{"monday": 8, "tuesday": 8}, counts)
}

func TestASequentialDesignCountsEarlierTriesUntilItHasAScore(t *testing.T) {
	lab := newLab(t)
	planned := ran(t, lab, "first", 4, "", "b").Plan.Experiment
	planned.Name, planned.Design.Kind = "second", experiments.Sequential
	second := register(t, lab, planned)
	require.Equal(t, map[string]int{"new": 1}, second.Plan.Experiment.EarlierTries)

	slot, err := second.Slot(planned.TrialsOf(planned.Blocks()[0])[0])
	require.NoError(t, err)
	require.NoError(t, slot.Save(scored(1, 1)))
	planned = second.Plan.Experiment
	planned.Concurrency++
	require.Equal(t, map[string]int{"new": 1}, register(t, lab, planned).Plan.Experiment.EarlierTries)

	planned.Design.Harm = experiments.TestHarm
	_, err = lab.Draft(planned)
	require.ErrorContains(t, err, "design.harm")
}

func TestZeroAndUnknownStayApartInBatchesAndInTheIndex(t *testing.T) {
	entry := entryOf("t", "a", 1, 0)
	entry.Passed, entry.Turns, entry.Diff, entry.Delivered, entry.CallsPerTool = new(false), new(0), &flags.Diff{}, []string{}, map[string]int{}
	entry.ID = "e/t/a/1"
	require.Equal(t, []notebook.Trial{entry.Trial}, resultsOf(t, importAs(t, newLab(t), "e", "", []imports.Entry{entry})).Trials)

	experiment, record := register(t, newLab(t), notebook.TwoArmsForTest(1)), &notebook.Record{Trial: entry.Trial}
	require.NoError(t, slotOf(t, experiment, "a", 1).Save(record))
	for range 2 {
		require.Equal(t, []notebook.Trial{record.Trial}, resultsOf(t, experiment).Trials)
	}
	results, err := experiment.LeanResults()
	require.NoError(t, err)
	record.CallsPerTool = nil
	require.Equal(t, []notebook.Trial{record.Trial}, results.Trials)
}
