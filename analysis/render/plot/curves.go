package plot

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	maxPoints = 120 // of a curve
	maxDots   = 20  // a shorter curve has a dot on each point
)

// curve is one arm's line, with x counting up from 1.
type curve struct {
	arm, figure string
	points      []point
}

// panels stacks one small plot for each arm on shared scales, since many lines in one cannot be told apart.
type panels struct {
	title, caption, xLabel string
	curves                 []curve
	gridlines              []float64 // marked on the y axis, which reaches at least that far
	format                 func(float64) string
}

func (s plotter) stack(p panels) *canvas {
	curves := lists.Filter(p.curves, func(c curve) bool { return len(c.points) > 0 })
	if len(curves) == 0 {
		return nil
	}
	c := &canvas{Title: p.title, Caption: p.caption}
	x, y := scale{1, 2, left + 6, right}, scale{low: slices.Min(p.gridlines), high: slices.Max(p.gridlines)}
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
		c.gridlines(y, p.gridlines, p.format)
		points := lists.Map(thinned(one.points), func(at point) point { return point{x.at(at.X), y.at(at.Y)} })
		c.line(s.colour[one.arm], 2, points...)
		if len(points) > maxDots {
			points = points[len(points)-1:]
		}
		for _, at := range points {
			c.dot(s.colour[one.arm], at)
		}
	}
	c.axis(x, x.ticks(1), render.Number, p.xLabel)
	return c
}

// gridlines draws a line across the plot at each value, labelled where there is room.
func (c *canvas) gridlines(y scale, values []float64, format func(float64) string) {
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
	step := (len(points) + maxPoints - 1) / maxPoints
	for i := (len(points) - 1) % step; i < len(points); i += step {
		kept = append(kept, points[i])
	}
	return kept
}

func (s plotter) evidence() *canvas {
	const floor = 0.01
	var curves []curve
	goal := 1.0
	for _, c := range s.Comparisons {
		if c.Sequential == nil {
			continue
		}
		goal = max(goal, c.Sequential.Goal)
		curves = append(curves, curve{c.Arm, render.Evidence(c.Sequential.Evidence, c.Sequential.Goal), lists.Map(c.Sequential.Trace, func(p report.Point) point {
			return point{float64(p.Block), math.Log(max(p.Evidence, floor))}
		})})
	}
	return s.stack(panels{
		title: "Evidence over time", xLabel: "blocks", curves: curves,
		caption: fmt.Sprintf("What one unit bet on each %s against %s has grown to, on a log scale that stops at %v. "+
			"At %.0f the %[1]s has won. This holds however often anyone looks.", s.Subject(), s.control(), floor, goal),
		gridlines: []float64{math.Log(goal), 0}, format: func(log float64) string { return fmt.Sprintf("%.0f", math.Exp(log)) },
	})
}

func (s plotter) runningDifference() *canvas {
	if s.Stopping != nil {
		return nil
	}
	var curves []curve
	for _, c := range s.Comparisons {
		control := lists.Filter(s.scored[c.Control], func(t *notebook.Trial) bool { return !t.Unpaired })
		// Every task's first attempt is launched before any second. Within an attempt, only the end times are known.
		slices.SortFunc(control, func(a, b *notebook.Trial) int {
			return cmp.Or(cmp.Compare(a.Attempt, b.Attempt), a.Ended.Compare(b.Ended), cmp.Compare(a.Task, b.Task))
		})
		if points := runningMeans(s.scored[c.Arm], control); len(points) > 1 {
			curves = append(curves, curve{c.Arm, render.Signed(points[len(points)-1].Y) + " after " + render.Plural(len(points), "block"), points})
		}
	}
	return s.stack(panels{
		title: "Difference over time", xLabel: "blocks", curves: curves, gridlines: []float64{0, 0.5, -0.5}, format: render.Signed,
		caption: "The mean difference from " + s.control() + " over the blocks so far, sweep by sweep as launched. " +
			"It is descriptive: early swings are noise, and a fixed design is tested once, at its end, with every task weighing the same.",
	})
}

// runningMeans gives the mean difference after each block that both arms scored, in the control's order.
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

func (s plotter) tickets() *canvas {
	return s.stack(panels{
		title: "Progress through tickets", xLabel: "tickets passed, at least", gridlines: []float64{0, 1}, format: render.Percent,
		caption: "The share of scored trials that passed at least so many tickets, among those whose task has that many. Tasks of one ticket are left out.",
		curves: lists.Map(s.Arms, func(arm report.Arm) curve {
			return survival(arm.Name, lists.Filter(s.scored[arm.Name], func(t *notebook.Trial) bool { return t.TicketsTotal > 1 }))
		}),
	})
}

func survival(arm string, trials []*notebook.Trial) curve {
	const maxTickets = 1000
	var had, passed [maxTickets + 2]int
	whole := 0
	for _, t := range trials {
		had[min(t.TicketsTotal, maxTickets)]++
		passed[max(min(t.TicketsPassed, t.TicketsTotal, maxTickets), 0)]++
		if t.TicketsPassed >= t.TicketsTotal {
			whole++
		}
	}
	var points []point
	for k := maxTickets; k >= 1; k-- {
		had[k], passed[k] = had[k]+had[k+1], passed[k]+passed[k+1]
		if had[k] > 0 {
			points = append(points, point{float64(k), float64(passed[k]) / float64(had[k])})
		}
	}
	slices.Reverse(points)
	return curve{arm, render.OutOf(whole, len(trials)) + " passed all", points}
}
