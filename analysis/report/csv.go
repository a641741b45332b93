package report

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// writeCSV always writes every column. An empty cell is unknown, or does not apply.
func writeCSV[Row any](w io.Writer, fields []field[Row], rows []Row) error {
	header := each(fields, func(f field[Row]) string { return f.title })
	records := each(rows, func(row Row) []string {
		return each(fields, func(f field[Row]) string {
			if f.kind == Figure {
				return f.cell(row)
			}
			return safetext.Spreadsheet(f.cell(row))
		})
	})
	return csv.NewWriter(w).WriteAll(append([][]string{header}, records...))
}

func number(x float64) string { return strconv.FormatFloat(x, 'g', 12, 64) }

func optional(x *float64) string { return shown(x, number, "") }

// armRow is an arm beside its comparison, which is zero for the control.
type armRow struct {
	Arm
	report *Report
	versus Comparison
}

func (r Report) armRows() []armRow {
	return each(r.Arms, func(arm Arm) armRow {
		row := armRow{Arm: arm, report: &r}
		if i := slices.IndexFunc(r.Comparisons, func(c Comparison) bool { return c.Arm == arm.Name }); i >= 0 {
			row.versus = r.Comparisons[i]
		}
		return row
	})
}

// ifCompared hides a figure of an arm that has no comparison behind it.
func ifCompared[Value any](a armRow, value Value) *Value { return when(&value, a.versus.Tasks > 0) }

var armFields = slices.Concat(
	[]field[armRow]{
		{"experiment", Text, func(a armRow) string { return a.report.Experiment }},
		{"arm", Text, func(a armRow) string { return a.Name }},
		{"trials", Figure, func(a armRow) string { return strconv.Itoa(a.Trials) }},
		{"passed", Figure, func(a armRow) string { return strconv.Itoa(a.Passed) }},
		{"partial", Figure, func(a armRow) string { return strconv.Itoa(a.Partial) }},
		{"failed", Figure, func(a armRow) string { return strconv.Itoa(a.Failed) }},
		{"invalid", Figure, func(a armRow) string { return strconv.Itoa(a.Invalid) }},
		{"tasks", Figure, func(a armRow) string { return strconv.Itoa(a.Tasks) }},
		{"mean", Figure, func(a armRow) string { return optional(a.Mean) }},
	},
	endFields("mean", func(a armRow) *analysis.Interval { return a.Interval }),
	[]field[armRow]{
		{"control", Text, func(a armRow) string { return a.versus.Control }},
		{"difference", Figure, func(a armRow) string { return optional(a.versus.Difference) }},
	},
	endFields("difference", func(a armRow) *analysis.Interval { return ifCompared(a, a.versus.Interval) }),
	[]field[armRow]{
		{"p", Figure, func(a armRow) string { return optional(ifCompared(a, a.versus.P)) }},
		{"p_adjusted", Figure, func(a armRow) string { return optional(ifCompared(a, a.versus.Adjusted)) }},
		{"verdict", Text, func(a armRow) string { return string(a.versus.Verdict) }},
		{"direction", Text, func(a armRow) string { return shown(a.versus.Direction, words, "") }},
		{"flags", Text, func(a armRow) string {
			return strings.Join(each(a.versus.Flags, func(f analysis.Flag) string { return string(f) }), " ")
		}},
		{"cost_usd", Figure, func(a armRow) string { return optional(a.Use.Cost) }},
		{"seconds", Figure, func(a armRow) string { return optional(a.Use.Seconds) }},
		{"turns", Figure, func(a armRow) string { return optional(a.Use.Turns) }},
		{"cost_ratio", Figure, func(a armRow) string { return ratioNumber(a.versus.Ratios.Cost) }},
		{"seconds_ratio", Figure, func(a armRow) string { return ratioNumber(a.versus.Ratios.Seconds) }},
		{"turns_ratio", Figure, func(a armRow) string { return ratioNumber(a.versus.Ratios.Turns) }},
		{"state", Text, func(a armRow) string { return string(a.report.State) }},
		{"scripted", Text, func(a armRow) string { return strconv.FormatBool(a.Scripted) }},
		{"invalid_rule", Text, func(armRow) string { return "left out with its block" }},
	},
)

func endFields(name string, interval func(armRow) *analysis.Interval) []field[armRow] {
	end := func(i int) func(armRow) string {
		return func(a armRow) string {
			return shown(interval(a), func(ends analysis.Interval) string { return number(ends[i]) }, "")
		}
	}
	return []field[armRow]{{name + "_low", Figure, end(0)}, {name + "_high", Figure, end(1)}}
}

func ratioNumber(r *analysis.Ratio) string {
	return shown(r, func(r analysis.Ratio) string { return number(r.Ratio) }, "")
}
