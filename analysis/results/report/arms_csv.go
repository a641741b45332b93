package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// armRow is an arm beside its comparison, which is zero for the control.
type armRow struct {
	Arm
	report *Report
	versus Comparison
}

func (r Report) armRows() []armRow {
	arms := r.Arms
	if r.Changes != nil {
		arms = lists.Map(r.Changes, func(c Change) Arm { return c.with })
	}
	return lists.Map(arms, func(arm Arm) armRow {
		row := armRow{Arm: arm, report: &r}
		if i := slices.IndexFunc(r.Comparisons, func(c Comparison) bool { return c.Arm == arm.Name }); i >= 0 {
			row.versus = r.Comparisons[i]
		}
		return row
	})
}

// csvFields adds the verdicts on cost, if the design asks for them.
func (r Report) csvFields() []render.Field[armRow] {
	if r.Changes == nil && r.Goal != experiments.Cheaper {
		return armFields
	}
	cost := func(read func(analysis.CostComparison) string) func(armRow) string {
		return func(a armRow) string { return render.Shown(a.versus.Cost, read, "") }
	}
	return append(slices.Clip(armFields),
		render.Text("cost_verdict", cost(func(c analysis.CostComparison) string { return string(c.Verdict) })),
		render.Text("cost_direction", cost(func(c analysis.CostComparison) string { return render.Shown(c.Direction, render.Words, "") })),
		render.Text("cheaper", func(a armRow) string {
			return render.Shown(a.versus.Saving, func(s Saving) string { return string(s.Verdict) }, "")
		}))
}

// ifCompared returns nil for an arm that was not compared on any task.
func ifCompared[Value any](a armRow, value Value) *Value { return when(&value, a.versus.Tasks > 0) }

var armFields = slices.Concat(
	[]render.Field[armRow]{
		render.Text("experiment", func(a armRow) string { return a.report.Experiment }),
		render.Text("arm", func(a armRow) string { return a.Name }),
		render.Figure("trials", func(a armRow) string { return strconv.Itoa(a.Trials) }),
		render.Figure("passed", func(a armRow) string { return strconv.Itoa(a.Passed) }),
		render.Figure("partial", func(a armRow) string { return strconv.Itoa(a.Partial) }),
		render.Figure("failed", func(a armRow) string { return strconv.Itoa(a.Failed) }),
		render.Figure("invalid", func(a armRow) string { return strconv.Itoa(a.Invalid) }),
		render.Figure("tasks", func(a armRow) string { return strconv.Itoa(a.Tasks) }),
		render.Figure("mean", func(a armRow) string { return render.Optional(a.Mean) }),
	},
	endFields("mean", func(a armRow) *analysis.Interval { return a.Interval }),
	[]render.Field[armRow]{
		render.Text("control", func(a armRow) string { return a.versus.Control }),
		render.Figure("difference", func(a armRow) string { return render.Optional(a.versus.Difference) }),
	},
	endFields("difference", func(a armRow) *analysis.Interval { return ifCompared(a, a.versus.Interval) }),
	[]render.Field[armRow]{
		render.Figure("p", func(a armRow) string { return render.Optional(ifCompared(a, a.versus.P)) }),
		render.Figure("p_adjusted", func(a armRow) string { return render.Optional(ifCompared(a, a.versus.Adjusted)) }),
		render.Text("verdict", func(a armRow) string { return string(a.versus.Verdict) }),
		render.Text("direction", func(a armRow) string { return render.Shown(a.versus.Direction, render.Words, "") }),
		render.Text("flags", func(a armRow) string {
			return strings.Join(lists.Map(a.versus.Flags, func(f analysis.Flag) string { return string(f) }), " ")
		}),
		render.Figure("cost_usd", func(a armRow) string { return render.Optional(a.Use.Cost) }),
		render.Figure("seconds", func(a armRow) string { return render.Optional(a.Use.Seconds) }),
		render.Figure("turns", func(a armRow) string { return render.Optional(a.Use.Turns) }),
		render.Figure("cost_ratio", func(a armRow) string { return ratioNumber(a.versus.Ratios.Cost) }),
		render.Figure("seconds_ratio", func(a armRow) string { return ratioNumber(a.versus.Ratios.Seconds) }),
		render.Figure("turns_ratio", func(a armRow) string { return ratioNumber(a.versus.Ratios.Turns) }),
		render.Text("state", func(a armRow) string { return string(a.report.State) }),
		render.Text("scripted", func(a armRow) string { return strconv.FormatBool(a.Scripted) }),
		render.Text("invalid_rule", func(armRow) string { return "left out with its block" }),
		render.Text("verdict_if_invalid_scored_zero", func(a armRow) string { return string(a.versus.InvalidAsZero.Verdict) }),
		render.Text("invalid_changes_verdict", func(a armRow) string {
			return render.Shown(when(&a.versus.InvalidAsZero.Changes, a.versus.Arm != ""), strconv.FormatBool, "")
		}),
		render.Text("needs", func(a armRow) string { return string(a.versus.Settle.Needs) }),
		render.Figure("more_trials", func(a armRow) string { return unlessZero(a.versus.Settle.Trials) }),
		render.Figure("calls", func(a armRow) string { return render.Optional(a.Use.Calls) }),
		render.Figure("calls_ratio", func(a armRow) string { return ratioNumber(a.versus.Ratios.Calls) }),
		render.Figure("k", func(a armRow) string { return unlessZero(a.report.shownK()) }),
		render.Figure("pass_at_k", func(a armRow) string { return a.passK(a.report.shownK(), anyPass, render.Number) }),
		render.Figure("pass_hat_k", func(a armRow) string { return a.passK(a.report.shownK(), allPass, render.Number) }),
		render.Figure("looks", func(a armRow) string { return strconv.Itoa(a.report.Looks()) }),
		render.Text("verdict_as_planned", func(a armRow) string {
			return render.Shown(a.versus.AsPlanned, func(p AsPlanned) string { return string(p.Verdict) }, "")
		}),
		render.Text("action", func(a armRow) string { return string(a.versus.Decision.Action) }),
		render.Figure("pass_rate", func(a armRow) string { return render.Optional(a.PassRate) }),
		render.Figure("cost_per_pass_usd", func(a armRow) string { return render.Optional(a.CostPerPass) }),
	},
)

func endFields(name string, interval func(armRow) *analysis.Interval) []render.Field[armRow] {
	end := func(i int) func(armRow) string {
		return func(a armRow) string {
			return render.Shown(interval(a), func(ends analysis.Interval) string { return render.Number(ends[i]) }, "")
		}
	}
	return []render.Field[armRow]{render.Figure(name+"_low", end(0)), render.Figure(name+"_high", end(1))}
}

func ratioNumber(r *analysis.Ratio) string {
	return render.Shown(r, func(r analysis.Ratio) string { return render.Number(r.Ratio) }, "")
}
