package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis/report"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	mostPoints = 120 // of a curve
	mostDots   = 20  // a shorter curve has a dot on each point
)

// curve is one arm's line, with x counting up from 1.
type curve struct {
	arm, figure string
	points      []point
}

// panels stacks one small plot for each arm on shared scales, since many lines in one cannot be told apart.
type panels struct {
	title, caption, across string
	curves                 []curve
	levels                 []float64 // marked on the y axis, which reaches at least that far
	format                 func(float64) string
}

func (s study) stack(p panels) *canvas {
	curves := lists.Filter(p.curves, func(c curve) bool { return len(c.points) > 0 })
	if len(curves) == 0 {
		return nil
	}
	c := &canvas{Title: p.title, Caption: p.caption}
	x, y := scale{1, 2, left + 6, right}, scale{low: slices.Min(p.levels), high: slices.Max(p.levels)}
	for _, one := range curves {
		for _, at := range one.points {
			x.high, y.low, y.high = max(x.high, at.X), min(y.low, at.Y), max(y.high, at.Y)
		}
	}
	for _, one := range curves {
		c.row(2, one.arm, one.figure)
		y.to = c.Height + 14
		y.from = y.to + float64(max(44, 140/len(curves)))
		c.Height = y.from + 8
		c.levels(y, p.levels, p.format)
		points := lists.Map(thinned(one.points), func(at point) point { return point{x.at(at.X), y.at(at.Y)} })
		c.line(s.colour[one.arm], 2, points...)
		if len(points) > mostDots {
			points = points[len(points)-1:]
		}
		for _, at := range points {
			c.dot(s.colour[one.arm], at)
		}
	}
	c.axis(x, x.ticks(1), view.Number, p.across)
	return c
}

// levels draws a line across the plot at each value, labelled where there is room.
func (c *canvas) levels(y scale, values []float64, format func(float64) string) {
	labelled := math.Inf(1)
	for _, value := range values {
		at := y.at(value)
		c.line(grid, 1, point{left, at}, point{right, at})
		if math.Abs(at-labelled) >= 11 {
			c.text(point{left - 4, at + 4}, "end", muted, format(value))
			labelled = at
		}
	}
}

// thinned keeps evenly spaced points, and the last.
func thinned(points []point) []point {
	var kept []point
	step := (len(points) + mostPoints - 1) / mostPoints
	for i := (len(points) - 1) % step; i < len(points); i += step {
		kept = append(kept, points[i])
	}
	return kept
}

func (s study) evidence() *canvas {
	const floor = 0.01
	var curves []curve
	goal := 1.0
	for _, c := range s.Comparisons {
		if c.Bet == nil {
			continue
		}
		goal = max(goal, c.Bet.Goal)
		curves = append(curves, curve{c.Arm, view.Evidence(c.Bet.Evidence, c.Bet.Goal), lists.Map(c.Bet.Trace, func(p report.Point) point {
			return point{float64(p.Block), math.Log(max(p.Evidence, floor))}
		})})
	}
	return s.stack(panels{
		title: "Evidence over time", across: "blocks", curves: curves,
		caption: fmt.Sprintf("What one unit bet on each arm against %s has grown to, on a log scale that stops at %v. "+
			"At %.0f the arm has won. This holds however often anyone looks.", s.Control, floor, goal),
		levels: []float64{math.Log(goal), 0}, format: func(log float64) string { return fmt.Sprintf("%.0f", math.Exp(log)) },
	})
}

func (s study) runningDifference() *canvas {
	if s.Stopping != nil {
		return nil
	}
	var curves []curve
	control := lists.Filter(s.scored[s.Control], func(t *notebook.Trial) bool { return !t.Unpaired })
	// A sweep is launched whole before the next, and only the order of ending is known within one.
	slices.SortFunc(control, func(a, b *notebook.Trial) int {
		return cmp.Or(cmp.Compare(a.Attempt, b.Attempt), a.Ended.Compare(b.Ended), cmp.Compare(a.Task, b.Task))
	})
	for _, c := range s.Comparisons {
		if points := runningMeans(s.scored[c.Arm], control); len(points) > 1 {
			curves = append(curves, curve{c.Arm, view.Signed(points[len(points)-1].Y) + " after " + view.Plural(len(points), "block"), points})
		}
	}
	return s.stack(panels{
		title: "Difference over time", across: "blocks", curves: curves, levels: []float64{0, 0.5, -0.5}, format: view.Signed,
		caption: "The mean difference from " + s.Control + " over the blocks so far, sweep by sweep as launched. " +
			"It is descriptive: early swings are noise, and a fixed design is tested once, at its end, with every task weighing the same.",
	})
}

// runningMeans follows the control's order, over the blocks that both arms scored.
func runningMeans(arm, control []*notebook.Trial) []point {
	scores := map[experiments.Block]float64{}
	for _, t := range arm {
		if !t.Unpaired {
			scores[experiments.Block{Task: t.Task, Attempt: t.Attempt}] = *t.Score
		}
	}
	var points []point
	sum := 0.0
	for _, t := range control {
		if score, both := scores[experiments.Block{Task: t.Task, Attempt: t.Attempt}]; both {
			sum += score - *t.Score
			n := float64(len(points) + 1)
			points = append(points, point{n, sum / n})
		}
	}
	return points
}

func (s study) tickets() *canvas {
	return s.stack(panels{
		title: "Progress through tickets", across: "tickets passed, at least", levels: []float64{0, 1}, format: view.Percent,
		caption: "The share of scored trials that passed at least so many tickets, among those whose task has that many. Tasks of one ticket are left out.",
		curves: lists.Map(s.Arms, func(arm report.Arm) curve {
			return survival(arm.Name, lists.Filter(s.scored[arm.Name], func(t *notebook.Trial) bool { return t.TicketsTotal > 1 }))
		}),
	})
}

func survival(arm string, trials []*notebook.Trial) curve {
	const mostTickets = 1000
	var had, passed [mostTickets + 2]int
	whole := 0
	for _, t := range trials {
		had[min(t.TicketsTotal, mostTickets)]++
		passed[max(min(t.TicketsPassed, t.TicketsTotal, mostTickets), 0)]++
		if t.TicketsPassed >= t.TicketsTotal {
			whole++
		}
	}
	var points []point
	for k := mostTickets; k >= 1; k-- {
		had[k], passed[k] = had[k]+had[k+1], passed[k]+passed[k+1]
		if had[k] > 0 {
			points = append(points, point{float64(k), float64(passed[k]) / float64(had[k])})
		}
	}
	slices.Reverse(points)
	return curve{arm, view.OutOf(whole, len(trials)) + " passed all", points}
}
