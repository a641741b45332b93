package report

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// examined holds few measures, since each one raises the bar for the rest. Rates
// come before counts, which mostly follow a trial's length.
var examined = []struct {
	name string
	read reading
}{
	{"duplicate_rate", func(t *notebook.Trial) *float64 { return t.DuplicateRate }},
	{"idle_repeats_per_call", func(t *notebook.Trial) *float64 { return rate(t.IdleRepeats, t.Calls) }},
	{"edits_per_call", func(t *notebook.Trial) *float64 { return rate(t.Edits, t.Calls) }},
	{"format_faults_per_turn", func(t *notebook.Trial) *float64 { return rate(&t.FormatFaults, t.Turns) }},
	{"output_tokens_per_turn", func(t *notebook.Trial) *float64 { return rate(t.OutputTokens, t.Turns) }},
	{"first_edit_call", func(t *notebook.Trial) *float64 { return amount(t.FirstEditCall) }},
	{"files_read_before_edit", func(t *notebook.Trial) *float64 { return amount(t.FilesReadBeforeEdit) }},
	{"calls", callsOf},
	{"seconds", func(t *notebook.Trial) *float64 { return t.Seconds }},
}

func rate(count, per *int) *float64 {
	if count == nil || per == nil {
		return nil
	}
	return quotient(float64(*count), *per)
}

// buildDiscriminators takes trials sorted by task and arm, and never compares across either:
// an arm that both passes more and calls less would otherwise make calls look telling.
func buildDiscriminators(trials []*notebook.Trial) []analysis.Discriminator {
	var cells [][]*notebook.Trial
	for _, t := range lists.Filter(trials, isScored) {
		if last := len(cells) - 1; last < 0 || cells[last][0].Task != t.Task || cells[last][0].Arm != t.Arm {
			cells = append(cells, nil)
		}
		cells[len(cells)-1] = append(cells[len(cells)-1], t)
	}
	measures := make([]analysis.Measure, len(examined))
	for i, e := range examined {
		measures[i] = analysis.Measure{Name: e.name, Splits: lists.Map(cells, e.read.split)}
	}
	all := analysis.Discriminate(measures)
	slices.SortStableFunc(all, func(a, b analysis.Discriminator) int { return cmp.Compare(a.P, b.P) })
	return all
}

func (read reading) split(cell []*notebook.Trial) (split analysis.Split) {
	for _, t := range cell {
		switch value := read(t); {
		case !analysis.KnownAmount(value):
		case isPassed(t):
			split.Passes = append(split.Passes, *value)
		default:
			split.Failures = append(split.Failures, *value)
		}
	}
	return split
}

func (r Report) discriminators() view.Section {
	type row = analysis.Discriminator
	return view.Section{Title: "What separates passes from failures", Table: view.Tabulate([]view.Field[row]{
		view.Text("Measure", func(d row) string { return view.Words(d.Measure) }),
		view.Figure("Higher in failure", func(d row) string { return view.Percent(d.AUC) }),
		view.Figure("Cells", func(d row) string { return strconv.Itoa(d.Cells) }),
		view.Figure("Adjusted p", func(d row) string { return view.PValue(d.Adjusted) }),
		view.Text("Verdict", separation),
	}, r.Discriminators), Notes: []string{
		"Passes are compared with the other trials of the same arm on the same task (a cell); 50% is no difference.",
		"This is never more than a lead: failing may be the cause, not the effect. To find out, change it in an arm.",
	}}
}

func separation(d analysis.Discriminator) string {
	switch {
	case d.Verdict != analysis.Lead:
		return view.Words(d.Verdict)
	case d.AUC > 0.5:
		return "lead: higher in failures"
	}
	return "lead: lower in failures"
}
