package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// armRow is an arm beside its comparison, which is zero for the control.
type armRow struct {
	Arm
	report *Report
	versus Comparison
}

func (r Report) armRows() []armRow {
	return lists.Map(r.Arms, func(arm Arm) armRow {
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
	[]view.Field[armRow]{
		view.Text("experiment", func(a armRow) string { return a.report.Experiment }),
		view.Text("arm", func(a armRow) string { return a.Name }),
		view.Figure("trials", func(a armRow) string { return strconv.Itoa(a.Trials) }),
		view.Figure("passed", func(a armRow) string { return strconv.Itoa(a.Passed) }),
		view.Figure("partial", func(a armRow) string { return strconv.Itoa(a.Partial) }),
		view.Figure("failed", func(a armRow) string { return strconv.Itoa(a.Failed) }),
		view.Figure("invalid", func(a armRow) string { return strconv.Itoa(a.Invalid) }),
		view.Figure("tasks", func(a armRow) string { return strconv.Itoa(a.Tasks) }),
		view.Figure("mean", func(a armRow) string { return view.Optional(a.Mean) }),
	},
	endFields("mean", func(a armRow) *analysis.Interval { return a.Interval }),
	[]view.Field[armRow]{
		view.Text("control", func(a armRow) string { return a.versus.Control }),
		view.Figure("difference", func(a armRow) string { return view.Optional(a.versus.Difference) }),
	},
	endFields("difference", func(a armRow) *analysis.Interval { return ifCompared(a, a.versus.Interval) }),
	[]view.Field[armRow]{
		view.Figure("p", func(a armRow) string { return view.Optional(ifCompared(a, a.versus.P)) }),
		view.Figure("p_adjusted", func(a armRow) string { return view.Optional(ifCompared(a, a.versus.Adjusted)) }),
		view.Text("verdict", func(a armRow) string { return string(a.versus.Verdict) }),
		view.Text("direction", func(a armRow) string { return view.Shown(a.versus.Direction, view.Words, "") }),
		view.Text("flags", func(a armRow) string {
			return strings.Join(lists.Map(a.versus.Flags, func(f analysis.Flag) string { return string(f) }), " ")
		}),
		view.Figure("cost_usd", func(a armRow) string { return view.Optional(a.Use.Cost) }),
		view.Figure("seconds", func(a armRow) string { return view.Optional(a.Use.Seconds) }),
		view.Figure("turns", func(a armRow) string { return view.Optional(a.Use.Turns) }),
		view.Figure("cost_ratio", func(a armRow) string { return ratioNumber(a.versus.Ratios.Cost) }),
		view.Figure("seconds_ratio", func(a armRow) string { return ratioNumber(a.versus.Ratios.Seconds) }),
		view.Figure("turns_ratio", func(a armRow) string { return ratioNumber(a.versus.Ratios.Turns) }),
		view.Text("state", func(a armRow) string { return string(a.report.State) }),
		view.Text("scripted", func(a armRow) string { return strconv.FormatBool(a.Scripted) }),
		view.Text("invalid_rule", func(armRow) string { return "left out with its block" }),
		view.Text("verdict_if_invalid_scored_zero", func(a armRow) string { return string(a.versus.InvalidAsZero.Verdict) }),
		view.Text("invalid_changes_verdict", func(a armRow) string {
			return view.Shown(when(&a.versus.InvalidAsZero.Changes, a.versus.Arm != ""), strconv.FormatBool, "")
		}),
		view.Text("needs", func(a armRow) string { return string(a.versus.Settle.Needs) }),
		view.Figure("more_trials", func(a armRow) string { return unlessZero(a.versus.Settle.Trials) }),
		view.Figure("calls", func(a armRow) string { return view.Optional(a.Use.Calls) }),
		view.Figure("calls_ratio", func(a armRow) string { return ratioNumber(a.versus.Ratios.Calls) }),
		view.Figure("k", func(a armRow) string { return unlessZero(a.report.shownK()) }),
		view.Figure("pass_at_k", func(a armRow) string { return a.passK(a.report.shownK(), anyPass, view.Number) }),
		view.Figure("pass_hat_k", func(a armRow) string { return a.passK(a.report.shownK(), allPass, view.Number) }),
		view.Figure("looks", func(a armRow) string { return strconv.Itoa(a.report.Looks()) }),
		view.Text("verdict_as_planned", func(a armRow) string {
			return view.Shown(a.versus.AsPlanned, func(p AsPlanned) string { return string(p.Verdict) }, "")
		}),
		view.Text("action", func(a armRow) string { return string(a.versus.Decision.Action) }),
		view.Figure("pass_rate", func(a armRow) string { return view.Optional(a.PassRate) }),
		view.Figure("cost_per_pass_usd", func(a armRow) string { return view.Optional(a.CostPerPass) }),
	},
)

func endFields(name string, interval func(armRow) *analysis.Interval) []view.Field[armRow] {
	end := func(i int) func(armRow) string {
		return func(a armRow) string {
			return view.Shown(interval(a), func(ends analysis.Interval) string { return view.Number(ends[i]) }, "")
		}
	}
	return []view.Field[armRow]{view.Figure(name+"_low", end(0)), view.Figure(name+"_high", end(1))}
}

func ratioNumber(r *analysis.Ratio) string {
	return view.Shown(r, func(r analysis.Ratio) string { return view.Number(r.Ratio) }, "")
}
