package report

import (
	"fmt"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Overlap compares the diffs of an arm's trials with the control's, task by task.
type Overlap struct {
	Trials    int `json:"trials"`    // the arm's, with a diff on record, on tasks where the control has one
	Identical int `json:"identical"` // byte for byte the diff of some control trial
	Matched   int `json:"matched"`   // the same, but each control trial counts once
	Empty     int `json:"empty"`     // changed no file
	// Same says that on every task both arms left each diff equally often.
	Same bool `json:"same"`
}

func hasDiff(t *notebook.Trial) bool { return t.Diff != nil && isScored(t) }

func buildOverlap(arm, control []*notebook.Trial) *Overlap {
	type taskDiff struct{ task, digest string }
	shared, unmatched := map[string]bool{}, map[taskDiff]int{}
	control = lists.Filter(control, hasDiff)
	for _, t := range control {
		shared[t.Task] = true
		unmatched[taskDiff{t.Task, t.Diff.Digest}]++
	}
	arm = lists.Filter(arm, func(t *notebook.Trial) bool { return hasDiff(t) && shared[t.Task] })
	o := Overlap{Trials: len(arm), Same: len(arm) == len(control)}
	for _, t := range arm {
		key := taskDiff{t.Task, t.Diff.Digest}
		left, seen := unmatched[key]
		if seen {
			unmatched[key]--
		}
		o.Same = o.Same && left > 0
		o.Empty += oneIf(t.Diff.Files == 0)
		o.Matched += oneIf(t.Diff.Files > 0 && left > 0)
		o.Identical += oneIf(t.Diff.Files > 0 && seen)
	}
	return when(&o, o.Trials > 0)
}

// sameDiffsNote is the sentence for an arm whose change made no difference to the files.
func (c Comparison) sameDiffsNote() string {
	switch {
	case c.Diffs == nil || !c.Diffs.Same:
		return ""
	case c.Diffs.Identical == 0:
		return fmt.Sprintf(" Neither %s nor %s changed a file in any trial.", c.Arm, c.Control)
	}
	return fmt.Sprintf(" The change did nothing to the code: %s left byte-identical diffs to %s's on every task.", c.Arm, c.Control)
}

func (r Report) overlaps() render.Section {
	rows := lists.Filter(r.Comparisons, func(c Comparison) bool { return c.Diffs != nil && c.Diffs.Identical+c.Diffs.Empty > 0 })
	return render.Section{Title: "Diffs against the control", Table: render.Tabulate([]render.Field[Comparison]{
		render.Text("Arm", func(c Comparison) string { return c.Arm }),
		render.Figure("Matched", func(c Comparison) string { return render.OutOf(c.Diffs.Matched, c.Diffs.Trials) }),
		render.Figure("Unmatched", func(c Comparison) string {
			return render.OutOf(c.Diffs.Trials-c.Diffs.Matched-c.Diffs.Empty, c.Diffs.Trials)
		}),
		render.Figure("Empty", func(c Comparison) string { return render.OutOf(c.Diffs.Empty, c.Diffs.Trials) }),
	}, rows), Notes: []string{"A diff is matched if a control trial left the same bytes on the same task. Each control trial matches one diff at most."}}
}

// countSolutions counts the distinct diffs that passed. It is nil if one of them is not on record.
func countSolutions(trials []*notebook.Trial) *int {
	digests := map[string]bool{}
	for _, t := range lists.Filter(trials, isPassed) {
		if t.Diff == nil {
			return nil
		}
		digests[t.Diff.Digest] = true
	}
	return when(new(len(digests)), slices.ContainsFunc(trials, hasDiff))
}
