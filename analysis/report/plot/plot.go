// Package plot draws a report as inline SVG. The page gives the colours, as the
// CSS variables --ink, --muted, --grid and --series-0 to --series-7.
package plot

import (
	"fmt"
	"html/template"

	"github.com/nightlab-dev/nightlab/analysis/report"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Figure is one plot. It is drawn for a width of about 320 to 520 pixels.
type Figure struct {
	Title, Caption string
	SVG            template.HTML
}

const mostArms = 40

// All draws every plot that there is data for.
func All(r report.Report, trials []notebook.Trial) []Figure {
	s := newStudy(r, trials)
	var figures []Figure
	for _, draw := range []func() *canvas{s.effects, s.scoreAgainstCost, s.evidence, s.runningDifference, s.repetition, s.tickets} {
		c := draw()
		if c == nil {
			continue
		}
		if len(r.Arms) > mostArms {
			c.Caption += fmt.Sprintf(" Only the first %d of %d arms are drawn.", mostArms, len(r.Arms))
		}
		figures = append(figures, c.figure())
	}
	return figures
}

// study is what the plots draw from: the report cut to mostArms, and the scored trials by arm.
type study struct {
	report.Report
	scored map[string][]*notebook.Trial
	colour map[string]string
}

func newStudy(r report.Report, trials []notebook.Trial) study {
	s := study{Report: r, scored: map[string][]*notebook.Trial{}, colour: map[string]string{}}
	s.Arms = r.Arms[:min(len(r.Arms), mostArms)]
	for i, arm := range s.Arms {
		s.colour[arm.Name] = series(i)
	}
	s.Comparisons = lists.Filter(r.Comparisons, func(c report.Comparison) bool { return s.colour[c.Arm] != "" })
	for i := range trials {
		if t := &trials[i]; !report.IsInvalid(t) {
			s.scored[t.Arm] = append(s.scored[t.Arm], t)
		}
	}
	return s
}
