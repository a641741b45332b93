package report

import (
	"io"
	"slices"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// ExportRows gives the trials in order, each scored one saying whether it passed.
func ExportRows(results notebook.Results) []*notebook.Trial {
	rows := tidy(slices.Clone(results.Trials))
	markPasses(rows, results.Plan.Experiment.Design)
	return rows
}

// WriteExport writes trials as CSV, with the further columns that a report is built from.
func WriteExport(w io.Writer, rows []*notebook.Trial, suites map[string]string, control string) error {
	type trial = *notebook.Trial
	fields := slices.Concat(trialRecord, []view.Field[trial]{
		view.Text("suite", func(t trial) string { return suites[t.Task] }),
		view.Text("passed", func(t trial) string { return view.Shown(t.Passed, strconv.FormatBool, "") }),
		view.Text("is_control", func(t trial) string { return strconv.FormatBool(t.Arm == control) }),
		view.Text("unpaired", func(t trial) string { return strconv.FormatBool(t.Unpaired) }),
		view.Figure("failed_ticket", func(t trial) string { return unlessZero(t.FailedTicket) }),
		view.Text("broke_earlier", func(t trial) string { return strconv.FormatBool(t.BrokeEarlier) }),
		view.Figure("cache_read_tokens", func(t trial) string { return unlessZero(t.CacheReadTokens) }),
		view.Figure("cache_write_tokens", func(t trial) string { return unlessZero(t.CacheWriteTokens) }),
		view.Figure("context_trims", func(t trial) string { return unlessZero(t.ContextTrims) }),
		view.Text("faults_recovered", func(t trial) string { return countsText(t.FaultsRecovered) }),
		view.Text("faults_corrected", func(t trial) string { return countsText(t.FaultsCorrected) }),
		view.Figure("discarded_usd", func(t trial) string { return view.Optional(when(&t.Discarded.Cost, t.Discarded.Cost > 0)) }),
		view.Figure("discarded_input_tokens", func(t trial) string { return unlessZero(t.Discarded.InputTokens) }),
		view.Figure("discarded_output_tokens", func(t trial) string { return unlessZero(t.Discarded.OutputTokens) }),
	})
	return view.WriteCSV(w, fields, rows)
}
