package report

import (
	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// meter reads what trials used up.
type meter struct {
	timeCaps map[string]float64 // seconds, for the tasks whose one ticket's limit is the trial's too
}

func newMeter(experiment experiments.Experiment) meter {
	m := meter{timeCaps: map[string]float64{}}
	for _, task := range experiment.Tasks {
		if len(task.Tickets) == 1 && task.Budget.TicketTime > 0 {
			m.timeCaps[task.Name] = task.Budget.TicketTime.Seconds()
		}
	}
	return m
}

// reading takes one resource's amount from a trial.
type reading func(*notebook.Trial) *float64

func costOf(t *notebook.Trial) *float64  { return t.Cost }
func turnsOf(t *notebook.Trial) *float64 { return amount(t.Turns) }
func callsOf(t *notebook.Trial) *float64 { return amount(t.Calls) }

func amount(count *int) *float64 {
	if count == nil {
		return nil
	}
	return new(float64(*count))
}

// secondsOf counts a timeout at its cap, so that how long stopping took decides nothing.
func (m meter) secondsOf(t *notebook.Trial) *float64 {
	if limit, ok := m.timeCaps[t.Task]; ok && t.Outcome == transcript.TimeLimit {
		return new(limit)
	}
	return t.Seconds
}

func (m meter) means(trials []*notebook.Trial) Resources[float64] {
	return measure(m, func(read reading) (float64, bool) {
		return analysis.MeanUse(uses(trials, read))
	})
}

func (m meter) ratios(arm, control []*notebook.Trial) Resources[analysis.Ratio] {
	return measure(m, func(read reading) (analysis.Ratio, bool) {
		return analysis.CompareUse(uses(arm, read), uses(control, read))
	})
}

func measure[Figure any](m meter, compute func(reading) (Figure, bool)) Resources[Figure] {
	figure := func(read reading) *Figure {
		value, ok := compute(read)
		return when(&value, ok)
	}
	return Resources[Figure]{
		Cost:    figure(costOf),
		Seconds: figure(m.secondsOf),
		Turns:   figure(turnsOf),
		Calls:   figure(callsOf),
	}
}

func uses(trials []*notebook.Trial, read reading) []analysis.Use {
	return lists.Map(trials, func(t *notebook.Trial) analysis.Use {
		capped := t.Outcome == transcript.TimeLimit || t.Outcome == transcript.TurnLimit || t.Outcome == transcript.CostLimit
		return analysis.Use{Task: t.Task, Amount: read(t), Capped: capped}
	})
}
