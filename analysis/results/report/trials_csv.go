package report

import (
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// ExportRows returns the trials in order, with Passed set for each scored one.
func ExportRows(results notebook.Results) []*notebook.Trial {
	rows := checkAndSort(slices.Clone(results.Trials))
	markPasses(rows, results.Plan.Experiment.Design)
	return rows
}

// WriteExport writes trials as CSV, with the further columns that a report is built from.
func WriteExport(w io.Writer, rows []*notebook.Trial, suites map[string]string, control string) error {
	return render.WriteCSV(w, trialFields(exportHeader, trialCells{
		"suite":      func(t *notebook.Trial) string { return suites[t.Task] },
		"is_control": func(t *notebook.Trial) string { return strconv.FormatBool(t.Arm == control) },
	}, rows), rows)
}

// Scripts may read these columns by position, so they never move. A measure that is not named here goes after them.
const (
	trialHeader = "id,task,arm,attempt,outcome,score,tickets_passed,tickets_total,turns,calls,edits,duplicate_rate,input_tokens,output_tokens," +
		"cost_usd,seconds,max_repeat,repeat_streak,idle_repeats,files_read_before_edit,first_edit_call,stopped_by_itself,rules_fired,flags," +
		"delivered,files_changed,lines_added,lines_removed,diff_digest,calls_per_tool,format_faults,lost_requests,scripted,cause"
	exportHeader = trialHeader + ",suite,passed,is_control,unpaired,failed_ticket,broke_earlier"
)

// trialCells gives the text of a trial's cells, by column.
type trialCells map[string]func(*notebook.Trial) string

// recordCells has the columns that are not measures.
var recordCells = trialCells{
	"id":             func(t *notebook.Trial) string { return t.ID },
	"task":           taskOf,
	"arm":            armOf,
	"attempt":        func(t *notebook.Trial) string { return strconv.Itoa(t.Attempt) },
	"outcome":        func(t *notebook.Trial) string { return string(t.Outcome) },
	"score":          func(t *notebook.Trial) string { return render.Optional(t.Score) },
	"tickets_passed": func(t *notebook.Trial) string { return strconv.Itoa(t.TicketsPassed) },
	"tickets_total":  func(t *notebook.Trial) string { return strconv.Itoa(t.TicketsTotal) },
	"rules_fired":    func(t *notebook.Trial) string { return strings.Join(t.RulesFired, ";") },
	"flags":          func(t *notebook.Trial) string { return strings.Join(t.Flags, ";") },
	"delivered":      func(t *notebook.Trial) string { return strings.Join(t.Delivered, ";") },
	"files_changed":  ofDiff(func(d flags.Diff) string { return strconv.Itoa(d.Files) }),
	"lines_added":    ofDiff(func(d flags.Diff) string { return strconv.Itoa(d.Added) }),
	"lines_removed":  ofDiff(func(d flags.Diff) string { return strconv.Itoa(d.Removed) }),
	"diff_digest":    ofDiff(func(d flags.Diff) string { return d.Digest }),
	"scripted":       func(t *notebook.Trial) string { return strconv.FormatBool(t.Scripted) },
	"cause":          func(t *notebook.Trial) string { return t.Cause },
	"passed":         func(t *notebook.Trial) string { return render.Shown(t.Passed, strconv.FormatBool, "") },
	"unpaired":       func(t *notebook.Trial) string { return strconv.FormatBool(t.Unpaired) },
	"failed_ticket":  func(t *notebook.Trial) string { return unlessZero(t.FailedTicket) },
	"broke_earlier":  func(t *notebook.Trial) string { return strconv.FormatBool(t.BrokeEarlier) },
}

func ofDiff(read func(flags.Diff) string) func(*notebook.Trial) string {
	return func(t *notebook.Trial) string { return render.Shown(t.Diff, read, "") }
}

// trialFields gives the columns of a header, then the remaining measures, and then the trials' changes if they have any.
func trialFields(header string, extra trialCells, rows []*notebook.Trial) []render.Field[*notebook.Trial] {
	names, cells := strings.Split(header, ","), maps.Clone(recordCells)
	maps.Copy(cells, extra)
	numeric := map[string]bool{}
	for _, m := range transcript.Stored {
		cells[m.Key()] = func(t *notebook.Trial) string { return measureCell(m, &t.Measures) }
		numeric[m.Key()] = m.Unit != transcript.UnitCountsByName
		if !slices.Contains(names, m.Key()) {
			names = append(names, m.Key())
		}
	}
	if slices.ContainsFunc(rows, func(t *notebook.Trial) bool { return len(t.Changes) > 0 }) {
		names, cells["changes"] = append(names, "changes"), func(t *notebook.Trial) string { return strings.Join(t.Changes, ";") }
	}
	return lists.Map(names, func(name string) render.Field[*notebook.Trial] {
		if numeric[name] {
			return render.Figure(name, cells[name]) // spares it the check for spreadsheet formulas
		}
		return render.Text(name, cells[name])
	})
}

// measureCell formats a measure so that an import reads it back.
func measureCell(m *transcript.Measure, all *transcript.Measures) string {
	switch value, known := m.Of(all); {
	case m.Unit == transcript.UnitCountsByName:
		return countsText(m.CountsOf(all))
	case !known || m.OmitZero && value == 0:
		return ""
	case m.Unit == transcript.UnitCount:
		return strconv.Itoa(int(value))
	case m.Unit == transcript.UnitBool:
		return strconv.FormatBool(value == 1)
	default:
		return render.Number(value)
	}
}

func countsText(counts map[string]int) string {
	if len(counts) == 0 {
		return ""
	}
	return strings.Join(lists.Map(slices.Sorted(maps.Keys(counts)), func(name string) string { return name + "=" + strconv.Itoa(counts[name]) }), ";")
}
