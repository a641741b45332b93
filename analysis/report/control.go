package report

import (
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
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
	e.Control, e.Arms = control, slices.Concat(e.Arms[i:i+1], e.Arms[:i], e.Arms[i+1:])
	return results, nil
}
