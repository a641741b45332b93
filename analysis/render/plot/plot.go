// Package plot draws a report as inline SVG. The page gives the colours, as the
// CSS variables --ink, --muted, --grid and --series-0 to --series-7.
package plot

import (
	"fmt"
	"html/template"
	"math"
	"slices"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Figure is one plot. It is drawn for a width of about 320 to 520 pixels.
type Figure struct {
	Title, Caption string
	SVG            template.HTML
}

const maxArms = 40

// All draws every plot that there is data for.
func All(r report.Report, trials []notebook.Trial) []Figure {
	s := newPlotter(r, trials)
	var figures []Figure
	for _, draw := range []func() *canvas{s.effects, s.scoreAgainstCost, s.evidence, s.runningDifference, s.repetition, s.tickets} {
		c := draw()
		if c == nil {
			continue
		}
		if len(r.Arms) > maxArms {
			c.Caption += fmt.Sprintf(" Only the first %d of %d arms are drawn.", maxArms, len(r.Arms))
		}
		figures = append(figures, c.figure())
	}
	return figures
}

// plotter is what the plots draw from: the report cut to maxArms, and the scored trials by arm.
type plotter struct {
	report.Report
	scored map[string][]*notebook.Trial
	colour map[string]string
}

func newPlotter(r report.Report, trials []notebook.Trial) plotter {
	s := plotter{Report: r, scored: map[string][]*notebook.Trial{}, colour: map[string]string{}}
	s.Arms = r.Arms[:min(len(r.Arms), maxArms)]
	for i, arm := range s.Arms {
		s.colour[arm.Name] = series(i)
	}
	for i, change := range r.Changes {
		s.colour[change.Name] = series(i)
	}
	if r.Changes != nil { // the two sides of the pairs differ only by chance
		s.Arms = nil
	}
	s.Comparisons = lists.Filter(r.Comparisons, func(c report.Comparison) bool { return s.colour[c.Arm] != "" })
	for i := range trials {
		if t := &trials[i]; !report.IsInvalid(t) {
			s.scored[t.Arm] = append(s.scored[t.Arm], t)
		}
	}
	return s
}

// control is what captions call the other side of a comparison.
func (s plotter) control() string {
	switch {
	case s.Changes != nil:
		return "the trials without it"
	case slices.ContainsFunc(s.Comparisons, func(c report.Comparison) bool { return c.Control != s.Control }):
		return "its control"
	}
	return s.Control
}

func (s plotter) effects() *canvas {
	known := lists.Filter(s.Comparisons, func(c report.Comparison) bool { return c.Difference != nil })
	if len(known) == 0 {
		return nil
	}
	c := &canvas{Title: "Effects", Caption: fmt.Sprintf("Each %s's score minus that of %s, with its 95%% interval on these tasks. "+
		"The solid line is no difference; the dashed ones are %s either way, the smallest effect worth acting on.", s.Subject(), s.control(), render.Score(s.Effect))}
	x := scale{low: -s.Effect, high: s.Effect, from: width - right, to: right}
	for _, one := range known {
		x.low, x.high = min(x.low, one.Interval[0]), max(x.high, one.Interval[1])
	}
	x.low, x.high = x.low-0.02, x.high+0.02
	for _, one := range s.Comparisons {
		if one.Difference == nil {
			c.row(2, one.Arm, "unknown")
			c.Height += 6
			continue
		}
		c.row(2, one.Arm, render.Signed(*one.Difference)+" ("+render.DifferenceRange(one.Test)+")")
		top, middle := c.Height+5, c.Height+15
		c.Height += 25
		c.line(ink, 1, point{x.at(0), top}, point{x.at(0), c.Height})
		for _, effect := range []float64{-s.Effect, s.Effect} {
			c.dashed(point{x.at(effect), top}, point{x.at(effect), c.Height})
		}
		c.line(s.colour[one.Arm], 2.5, point{x.at(one.Interval[0]), middle}, point{x.at(one.Interval[1]), middle})
		c.dot(s.colour[one.Arm], point{x.at(*one.Difference), middle})
	}
	c.axis(x, x.ticks(0.01), render.Signed, "difference in score; right is better")
	return c
}

func (s plotter) scoreAgainstCost() *canvas {
	known := lists.Filter(s.Arms, func(a report.Arm) bool { return a.Mean != nil && a.Use.Cost != nil })
	maxCost := 0.0
	for _, arm := range known {
		maxCost = max(maxCost, *arm.Use.Cost)
	}
	if maxCost == 0 {
		return nil
	}
	c := &canvas{Title: "Score against cost", Caption: "Each arm's mean score, with its 95% interval, against the mean cost of a scored trial. Up and to the left is better."}
	if missing := len(s.Arms) - len(known); missing > 0 {
		c.Caption += " Left out, since score or cost is unknown: " + render.Plural(missing, "arm") + "."
	}
	c.text(point{2, 12}, "start", muted, "score")
	c.Height = 220
	x, y := scale{0, maxCost * 1.1, left, right}, scale{0, 1, c.Height, 26}
	c.gridlines(y, y.ticks(0), render.Score)
	c.axis(x, x.ticks(0), func(dollars float64) string { return fmt.Sprintf("$%.4g", dollars) }, "cost of a trial")
	c.Height += 4
	var taken []point
	for i, arm := range known {
		at, colour, number := point{x.at(*arm.Use.Cost), y.at(*arm.Mean)}, s.colour[arm.Name], strconv.Itoa(i+1)
		if arm.Interval != nil {
			c.line(colour, 1, point{at.X, y.at(arm.Interval[0])}, point{at.X, y.at(arm.Interval[1])})
		}
		c.dot(colour, at)
		taken = append(taken, freeSpot(point{at.X + 6, at.Y + 4}, taken))
		c.text(taken[i], "start", ink, number)
		c.row(16, number+" "+arm.Name, render.Score(*arm.Mean)+" at "+render.Dollars(arm.Use.Cost))
		c.dot(colour, point{7, c.Height - 4})
	}
	return c
}

// freeSpot moves a label down until it covers no other.
func freeSpot(at point, taken []point) point {
	for slices.ContainsFunc(taken, func(p point) bool { return math.Abs(p.X-at.X) < 14 && math.Abs(p.Y-at.Y) < 11 }) {
		at.Y += 3
	}
	return at
}
