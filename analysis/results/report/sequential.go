package report

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Stopping sums up a sequential design.
type Stopping struct {
	Done        bool     `json:"done"`   // every arm has stopped or reached the cap
	Blocks      int      `json:"blocks"` // the most that any arm's result rests on
	MaxBlocks   int      `json:"max_blocks"`
	FixedTrials int      `json:"fixed_trials"`   // of the fixed design that it replaces
	FixedCost   *float64 `json:"fixed_cost_usd"` // at this experiment's mean cost of a trial
	TestsHarm   bool     `json:"tests_harm"`     // an arm is dropped only once a loss is shown or ruled out
}

// SequentialTest is one arm's sequential test, as it stood when it stopped.
type SequentialTest struct {
	State    sequential.State `json:"state"`
	Blocks   int              `json:"blocks"` // skipped ones included
	Evidence float64          `json:"evidence"`
	Goal     float64          `json:"goal"`
	Trace    []Point          `json:"trace"` // after each block, or after evenly spaced ones and the last
	BeatenBy string           `json:"beaten_by,omitempty"`
}

// Point is the evidence after a block, counted from 1.
type Point struct {
	Block    int     `json:"block"`
	Evidence float64 `json:"evidence"`
}

const mostPoints = 500

// compareSequentially compares each arm on exactly the trials that its sequential test used. It gives the trials that costs are compared on.
func (r *Report) compareSequentially(results notebook.Results, trials []*notebook.Trial, resources resourceReader) (pairs []armPair) {
	experiment, monitor := results.Plan.Experiment, stopping.Replay(results)
	order, split, settings := stopping.OrderOf(experiment), newTrialSplit(experiment, trials), experiment.Settings()
	nameOf := func(bet *stopping.ArmTest) string { return settings[bet.Number()].Name }
	between := func(name string, from, to int) armPair {
		inRange := func(t *notebook.Trial) bool {
			block := order.Position(t.Task, t.Arm, t.Attempt).Block
			return from <= block && block < to
		}
		own, others := split.sides(name)
		m := newArmPair(experiment, name, lists.Filter(own, inRange), lists.Filter(others, inRange))
		m.earlier = results.Earlier[name]
		return m
	}
	r.Effect, r.Stragglers, r.Comparisons = monitor.Design.Effect, len(trials), []Comparison{}
	r.Stopping = &Stopping{Done: monitor.Done(), MaxBlocks: monitor.Blocks, FixedTrials: stopping.FixedTrials(experiment), TestsHarm: monitor.Design.TestHarm}
	used := make([]int, len(experiment.Arms)) // blocks, by arm
	for _, bet := range monitor.Tests {
		used[bet.Arm], used[bet.Control] = max(used[bet.Arm], bet.Used), max(used[bet.Control], bet.Used)
	}
	for _, bet := range monitor.Tests {
		name, awaits := nameOf(bet), r.awaited(monitor, bet)
		m := between(name, 0, bet.Reached)
		judged := analysis.CompareStopped(m.pair(), stopOf(bet.Test, awaits), r.design(), func(fill analysis.Imputation) (analysis.Pair, analysis.Stop) {
			test, reached := monitor.Rescored(bet, fill)
			return between(name, 0, reached).pair(), stopOf(test, awaits)
		})
		c := m.comparison(experiment, judged, resources)
		c.Like, c.Ratios = nil, descriptive(c.Ratios)
		c.Sequential = &SequentialTest{State: bet.Standing(), Blocks: bet.Reached, Evidence: bet.Progress(), Goal: bet.Design.Goal(), Trace: thinned(monitor.Trace(bet))}
		if bet.BeatenBy != nil {
			c.Sequential.BeatenBy = nameOf(bet.BeatenBy)
		}
		if experiment.Changes != nil { // a change goes on being drawn after its test of score has stopped
			m = between(name, 0, used[bet.Arm])
		}
		r.Comparisons, pairs = append(r.Comparisons, c), append(pairs, m)
	}
	for _, blocks := range used {
		r.Stopping.Blocks, r.Stragglers = max(r.Stopping.Blocks, blocks), r.Stragglers-blocks
	}
	r.Winner = buildWinner(monitor.Race, nameOf, between)
	if cost, known := analysis.MeanUse(uses(lists.Filter(trials, isScored), costOf)); known {
		r.Stopping.FixedCost = new(cost * float64(r.Stopping.FixedTrials))
	}
	return pairs
}

// awaited says what a test needs in order to get more trials. It is empty if it can get none.
func (r Report) awaited(monitor *stopping.Monitor, bet *stopping.ArmTest) analysis.Need {
	feedsTest := func(at stopping.Position) bool { return at.Arm == bet.Arm || at.Arm == bet.Control }
	switch {
	case monitor.Open(bet) && r.State == notebook.OutOfBudget:
		return analysis.MoreBudget
	case monitor.Open(bet):
		return analysis.MoreBlocks
	case slices.ContainsFunc(monitor.Retries(), feedsTest):
		return analysis.ValidTrials
	}
	return ""
}

func stopOf(test *sequential.Test, awaits analysis.Need) analysis.Stop {
	cutShort := test.State() == sequential.Continue && awaits != analysis.MoreBlocks
	return analysis.Stop{
		P: test.P(), IntervalAt: test.IntervalAt, Direction: test.Direction(), Awaits: awaits,
		Futile: test.State() == sequential.NotBetter && awaits != analysis.MoreBlocks || cutShort && test.Futile(),
	}
}

// descriptive drops the intervals and p-values, which assume a size fixed beforehand.
func descriptive(ratios Resources[analysis.Ratio]) Resources[analysis.Ratio] {
	for _, ratio := range []*analysis.Ratio{ratios.Cost, ratios.Seconds, ratios.Turns, ratios.Calls} {
		if ratio != nil {
			ratio.Interval, ratio.P, ratio.Method = nil, 1, analysis.Descriptive
		}
	}
	return ratios
}

func thinned(trace []float64) []Point {
	points, step := []Point{}, (len(trace)+mostPoints-1)/mostPoints
	for i, evidence := range trace {
		if (len(trace)-1-i)%step == 0 {
			points = append(points, Point{Block: i + 1, Evidence: evidence})
		}
	}
	return points
}

func (r Report) sequentialProgress() render.Paragraph {
	s := r.Stopping
	got := fmt.Sprintf("%d of at most %s (%s)", s.Blocks, render.Plural(s.MaxBlocks, "block"), render.Plural(r.Trials, "trial"))
	switch {
	case !s.Done && r.State == notebook.OutOfBudget:
		return render.Paragraph{Text: "Out of budget after " + got + "; the figures hold as they stand."}
	case !s.Done:
		return render.Paragraph{Text: fmt.Sprintf("Unfinished (%s) after %s; the figures hold as they stand.", render.Words(r.State), got)}
	case slices.ContainsFunc(r.Comparisons, func(c Comparison) bool { return c.Sequential.State == sequential.Continue }):
		return render.Paragraph{Text: fmt.Sprintf("Finished at the cap of %s (%s).", render.Plural(s.MaxBlocks, "block"), render.Plural(r.Trials, "trial"))}
	}
	return render.Paragraph{Lead: "Finished: ", Text: "stopped after " + got + "."}
}

// saving compares the trials that ended with the fixed design's.
func (r Report) saving() string {
	s := r.Stopping
	text := "A fixed design for the same effect would have run " + render.Plural(s.FixedTrials, "trial")
	if s.FixedTrials == r.Planned {
		text = "A fixed design would have run all " + render.Plural(s.FixedTrials, "trial")
	}
	if s.FixedCost != nil && *s.FixedCost > 0 {
		text += ", for about " + render.Dollars(s.FixedCost)
	}
	switch saved := s.FixedTrials - r.Trials; {
	case saved > 0:
		return fmt.Sprintf("%s; stopping saved %d (%s).", text, saved, render.Percent(float64(saved)/float64(s.FixedTrials)))
	case saved < 0:
		return fmt.Sprintf("%s; this took %d more.", text, -saved)
	}
	return text + "."
}

func (r Report) sequentialTests() render.Section {
	if r.Stopping == nil {
		return render.Section{}
	}
	harm := "An arm is dropped as not better only once a loss of that size is ruled out too."
	if !r.Stopping.TestsHarm {
		harm = "This design does not test for harm, so an arm dropped as not better may be much worse."
	}
	stops := fmt.Sprintf("An early win tends to overstate the gain. A true gain of %s is dropped up to one time in five. %s", render.Score(r.Effect), harm)
	if r.Goal == experiments.Cheaper {
		stops = fmt.Sprintf("There are two bets, that the arm loses less than %s and that it is cheaper, and this is the weaker. An early stop tends to overstate the saving.", render.Score(r.Effect))
	}
	return render.Section{Title: "Sequential test", Table: render.Tabulate([]render.Field[Comparison]{
		render.Text(capitalised(r.Subject()), func(c Comparison) string { return c.Arm }),
		render.Text("Test", func(c Comparison) string { return render.TestState(string(c.Sequential.State)) }),
		render.Figure("Blocks", func(c Comparison) string { return strconv.Itoa(c.Sequential.Blocks) }),
		render.Figure("Evidence", func(c Comparison) string { return render.Evidence(c.Sequential.Evidence, c.Sequential.Goal) }),
	}, r.Comparisons), Notes: []string{
		"Evidence is what one unit bet on the arm has grown to. The p and interval of a difference hold however often anyone looks; those of the means are only a guide.",
		stops,
	}}
}
