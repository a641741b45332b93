package report

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// nudged has a control that loops, and an arm with a rule that fires and a test that it rewrites.
func nudged() notebook.Results { return nudge(twoArms(2, 2, armWins)) }

func nudge(results notebook.Results) notebook.Results {
	arms := results.Plan.Experiment.Arms
	arms[0].Model.API, arms[1].Model.API = experiments.Scripted, experiments.Scripted
	arms[1].Rules = []rules.Rule{{Name: "nudge", Say: "Edit."}}
	for i := range results.Trials {
		t := &results.Trials[i]
		t.Calls, t.Edits, t.DuplicateRate, t.MaxRepeat, t.StoppedByItself = new(87), new(0), new(0.7), new(61), new(false)
		t.Delivered, t.Diff = []string{}, &flags.Diff{}
		if t.Arm == "control" {
			continue
		}
		t.Calls, t.Edits, t.DuplicateRate, t.MaxRepeat, t.StoppedByItself = new(26+t.Attempt), new(2), new(0.1), new(3), new(true)
		t.FirstEditCall, t.RulesFired, t.Delivered = new(11), []string{"nudge"}, []string{"rule:nudge"}
		t.Diff = &flags.Diff{Files: 1, Added: 8, Removed: 2, Digest: fmt.Sprint(t.Task == "task-0" && t.Attempt == 1)}
		if t.Attempt == 2 {
			t.Flags = []string{flags.RewroteTest}
		}
	}
	return results
}

func TestConduct(t *testing.T) {
	r := Build(nudged())
	require.Equal(t, new(27.5), r.Arms[1].Conduct.Means["calls"])
	require.Nil(t, r.Arms[0].Conduct.Means["first_edit_call"])
	var decoded Report
	require.NoError(t, json.Unmarshal([]byte(written(t, nudged(), render.JSON)), &decoded))
	require.Equal(t, r.Arms[1].Conduct, decoded.Arms[1].Conduct)
	require.Equal(t, []Occurrence{{Name: flags.RewroteTest, Trials: 2, Passed: 2, Example: "night/task-0/decide/2"}}, r.Arms[1].Flags)
	require.Equal(t, []*int{new(2), new(1)}, lists.Map(r.Tasks, func(task Task) *int { return task.Solutions }))
	requireGolden(t, "nudged.txt", written(t, nudged(), render.Terminal))
	requireGolden(t, "nudged-trials.txt", writtenTrials(t, nudged().Trials, render.Terminal))
}

func TestDelivery(t *testing.T) {
	const untested, partly = "Nothing was tested: decide's change never reached the model (rule nudge never fired)", "Not all of its change"
	for name, c := range map[string]struct {
		arms             func(control, arm *experiments.Arm)
		fired, delivered []string
		want             string
	}{
		"never fired":   {delivered: []string{}, want: untested},
		"never sent":    {fired: []string{"nudge"}, delivered: []string{}, want: "rule nudge fired, but no answered request followed"},
		"not on record": {},
		"a stop":        {arms: func(_, arm *experiments.Arm) { arm.Rules[0].Stop = true }, fired: []string{"nudge"}, delivered: []string{}},
		"an idle stop":  {arms: func(_, arm *experiments.Arm) { arm.Rules[0].Stop = true }, delivered: []string{}, want: untested},
		"another model": {arms: func(_, arm *experiments.Arm) { arm.Model.ID = "big" }, delivered: []string{}, want: partly},
		"less prompt":   {arms: func(control, _ *experiments.Arm) { control.Notes = "N" }, delivered: []string{"notes"}, want: partly},
	} {
		results := nudged()
		if arms := results.Plan.Experiment.Arms; c.arms != nil {
			c.arms(&arms[0], &arms[1])
		}
		for i := range results.Trials {
			results.Trials[i].RulesFired, results.Trials[i].Delivered = c.fired, c.delivered
		}
		r := Build(results)
		comparison := r.Comparisons[0]
		if c.want == "" {
			require.Empty(t, comparison.undelivered(), name)
		}
		require.Contains(t, r.advice(comparison).String(), c.want, name)
		require.Equal(t, comparison.Untested, comparison.Decision.Action == Fix, name)
	}
}

func TestOverlap(t *testing.T) {
	trials := func(diffs string) []*notebook.Trial {
		return lists.Map(strings.Fields(diffs), func(text string) *notebook.Trial {
			task, digest, _ := strings.Cut(text, ":")
			return &notebook.Trial{Task: task, Score: new(1.0), Diff: &flags.Diff{Files: len(digest), Digest: digest}}
		})
	}
	for _, c := range []struct {
		arm, control string
		want         Overlap
		says         string
	}{
		{"a:x a:y b:", "a:y a:x b:", Overlap{Trials: 3, Identical: 2, Matched: 2, Empty: 1, Same: true}, "The change did nothing"},
		{"a: a:", "a: a:", Overlap{Trials: 2, Empty: 2, Same: true}, "Neither"},
		{"a:x a:x", "a:x a:", Overlap{Trials: 2, Identical: 2, Matched: 1}, ""},
		{"a:x b:y", "a:y b:x", Overlap{Trials: 2}, ""},
	} {
		comparison := Comparison{Diffs: buildOverlap(trials(c.arm), trials(c.control))}
		require.Equal(t, &c.want, comparison.Diffs)
		require.Contains(t, comparison.sameDiffsNote(), c.says)
		require.Equal(t, c.says == "", comparison.sameDiffsNote() == "")
	}
}

func BenchmarkConduct100000Trials(b *testing.B) {
	results := nudge(twoArms(5000, 10, armWins))
	for b.Loop() {
		require.NoError(b, Build(results).Write(io.Discard, render.Terminal))
	}
}
