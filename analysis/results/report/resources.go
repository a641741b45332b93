package report

import (
	"fmt"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// resourceReader reads the cost, time, turns and calls of trials.
type resourceReader struct {
	timeCaps map[string]float64 // seconds, for the tasks whose one ticket's limit is the trial's too
}

func newResourceReader(experiment experiments.Experiment) resourceReader {
	r := resourceReader{timeCaps: map[string]float64{}}
	for _, task := range experiment.Tasks {
		if len(task.Tickets) == 1 && task.Budget.TicketTime > 0 {
			r.timeCaps[task.Name] = task.Budget.TicketTime.Seconds()
		}
	}
	return r
}

// amountFunc returns one resource's amount for a trial, or nil if that is unknown.
type amountFunc func(*notebook.Trial) *float64

func costOf(t *notebook.Trial) *float64 { return t.Cost }

func amountOf(name string) amountFunc {
	measure := transcript.MeasureNamed(name)
	return func(t *notebook.Trial) *float64 {
		value, known := measure.Of(&t.Measures)
		return when(&value, known)
	}
}

// secondsOf counts a timed-out trial at its limit, so that the time taken to stop it does not matter.
func (r resourceReader) secondsOf(t *notebook.Trial) *float64 {
	if limit, ok := r.timeCaps[t.Task]; ok && t.Outcome == transcript.TimeLimit {
		return new(limit)
	}
	return t.Seconds
}

func (r resourceReader) means(trials []*notebook.Trial) Resources[float64] {
	return eachResource(r, func(read amountFunc) (float64, bool) {
		return analysis.MeanUse(uses(trials, read))
	})
}

func (r resourceReader) ratios(m armPair) Resources[analysis.Ratio] {
	return eachResource(r, func(read amountFunc) (analysis.Ratio, bool) {
		return analysis.CompareUse(m.uses(read))
	})
}

func eachResource[Figure any](r resourceReader, compute func(amountFunc) (Figure, bool)) Resources[Figure] {
	figure := func(read amountFunc) *Figure {
		value, ok := compute(read)
		return when(&value, ok)
	}
	return Resources[Figure]{
		Cost:    figure(costOf),
		Seconds: figure(r.secondsOf),
		Turns:   figure(amountOf("turns")),
		Calls:   figure(amountOf("calls")),
	}
}

func uses(trials []*notebook.Trial, read amountFunc) []analysis.Use {
	return lists.Map(trials, func(t *notebook.Trial) analysis.Use {
		capped := t.Outcome == transcript.TimeLimit || t.Outcome == transcript.TurnLimit || t.Outcome == transcript.CostLimit
		return analysis.Use{Task: t.Task, Attempt: t.Attempt, Amount: read(t), Capped: capped}
	})
}

func (r Report) resources() render.Section {
	if !slices.ContainsFunc(r.Arms, func(a Arm) bool { return a.Use != Resources[float64]{} }) {
		return render.Section{}
	}
	return render.Section{Title: "Mean use per trial", Table: render.Tabulate([]render.Field[Arm]{
		armName,
		render.Figure("Cost", func(a Arm) string { return render.Dollars(a.Use.Cost) }),
		render.Figure("Time", func(a Arm) string { return render.Shown(a.Use.Seconds, render.Duration, "unknown") }),
		render.Figure("Turns", func(a Arm) string { return render.Shown(a.Use.Turns, render.Tenths, "unknown") }),
		render.Figure("Calls", func(a Arm) string { return render.Shown(a.Use.Calls, render.Tenths, "") }),
	}, r.Arms)}
}

func (r Report) ratios() render.Section {
	compared := lists.Filter(r.Comparisons, func(c Comparison) bool { return c.Ratios != Resources[analysis.Ratio]{} })
	s := render.Section{Title: "Use against the control", Table: render.Tabulate([]render.Field[Comparison]{
		render.Text(capitalised(r.Subject()), func(c Comparison) string { return c.Arm }),
		render.Figure("Cost", func(c Comparison) string { return render.Shown(c.Ratios.Cost, ratio, "") }),
		render.Figure("Time", func(c Comparison) string { return render.Shown(c.Ratios.Seconds, ratio, "") }),
		render.Figure("Turns", func(c Comparison) string { return render.Shown(c.Ratios.Turns, ratio, "") }),
		render.Figure("Calls", func(c Comparison) string { return render.Shown(c.Ratios.Calls, ratio, "") }),
	}, compared)}
	meaning := "The arm's mean use over the control's"
	if r.Changes != nil {
		s.Title, meaning = "Use with each "+r.Subject(), "The mean use with it over that without"
	}
	s.Notes = []string{meaning + ", with its 95% interval. Below 1 is less."}
	if r.Stopping != nil {
		s.Notes = []string{meaning + ". Below 1 is less. After a sequential design this only describes the trials compared."}
		return s
	}
	if !r.Finished {
		s.Notes = append(s.Notes, "The experiment is unfinished, so the ratios only describe the trials so far.")
	}
	if slices.ContainsFunc(compared, anyCapped) {
		s.Notes = append(s.Notes, "Trials count up to their limits, so other limits could give other ratios.")
	}
	return s
}

func anyCapped(c Comparison) bool {
	return slices.ContainsFunc([]*analysis.Ratio{c.Ratios.Cost, c.Ratios.Seconds, c.Ratios.Turns, c.Ratios.Calls}, func(r *analysis.Ratio) bool {
		return r != nil && r.ArmCapped+r.ControlCapped > 0
	})
}

func ratio(r analysis.Ratio) string { return render.Times(r.Ratio) + ratioRange(r) }

func ratioRange(r analysis.Ratio) string {
	return render.Shown(r.Interval, func(i analysis.Interval) string {
		return fmt.Sprintf(" (%s to %s)", render.Significant(i[0]), render.Significant(i[1]))
	}, "")
}
