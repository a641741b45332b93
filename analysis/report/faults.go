package report

import (
	"maps"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// armFault is one row of the table of format faults.
type armFault struct {
	arm  *Arm
	kind transcript.Fault
}

func (r Report) faults() view.Section {
	var rows []armFault
	for _, arm := range r.Arms {
		for _, kind := range slices.Sorted(maps.Keys(arm.Conduct.FaultsRecovered.Plus(arm.Conduct.FaultsCorrected))) {
			rows = append(rows, armFault{&arm, kind})
		}
	}
	return view.Section{
		Title: "Format faults",
		Table: view.Tabulate([]view.Field[armFault]{
			view.Text("Arm", func(f armFault) string { return f.arm.Name }),
			view.Text("Kind", func(f armFault) string { return string(f.kind) }),
			view.Figure("Recovered", func(f armFault) string { return unlessZero(f.arm.Conduct.FaultsRecovered[f.kind]) }),
			view.Figure("Corrected", func(f armFault) string { return unlessZero(f.arm.Conduct.FaultsCorrected[f.kind]) }),
		}, rows),
		Notes: []string{"Totals over scored trials. A recovered call had one meaning and was taken as meant. " +
			"For a corrected fault nothing ran, and the model was asked again."},
	}
}
