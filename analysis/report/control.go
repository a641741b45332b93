package report

import (
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// WithControl gives imported results another control. An experiment that was run here declared its own.
func WithControl(results notebook.Results, control string) (notebook.Results, error) {
	e := &results.Plan.Experiment
	i := slices.IndexFunc(e.Arms, func(arm experiments.Arm) bool { return arm.Name == control })
	switch {
	case i < 0:
		return results, badinput.Errorf("%s has no arm %q; it has %s", e.Name, control, view.Brief(strings.Join(e.ArmNames(), ", ")))
	case control != e.Control && !e.Imported:
		return results, badinput.Errorf("--control is for imported results only: %s was run with the control %s, "+
			"and choosing another after seeing the scores would inflate its findings", e.Name, e.Control)
	}
	if control != e.Control {
		results.Earlier = map[string][]string{e.Control: results.Earlier[control]}
	}
	// Between two arms it is the same test. Among more, it makes comparisons that were chosen with the scores in view.
	if control != e.Control && len(e.Arms) > 2 {
		results.Protocol.Amendments = append(slices.Clone(results.Protocol.Amendments), notebook.Amendment{
			Recorded: results.Plan.Recorded, Look: true, Changes: []string{"control from " + e.Control + " to " + control + ", for this report"},
			Scored: len(lists.Filter(results.Trials, func(t notebook.Trial) bool { return t.Score != nil })),
		})
	}
	e.Control, e.Arms = control, slices.Concat(e.Arms[i:i+1], e.Arms[:i], e.Arms[i+1:])
	return results, nil
}
