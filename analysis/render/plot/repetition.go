package plot

import (
	"slices"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// band holds the trials whose share of repeated calls is at most upTo, and above the band before.
type band struct {
	name   string
	upTo   float64
	trials int
	scores float64
}

// repeatShare is the measure that the bands divide. It is nil when unknown.
func repeatShare(t *notebook.Trial) *float64 { return t.DuplicateRate }

func (s plotter) repetition() *canvas {
	bands := []band{
		{name: "no repeats"}, {name: "up to 10% repeats", upTo: 0.1}, {name: "10% to 25% repeats", upTo: 0.25},
		{name: "25% to 50% repeats", upTo: 0.5}, {name: "over 50% repeats", upTo: 1},
	}
	for _, arm := range s.Arms {
		for _, t := range s.scored[arm.Name] {
			share := repeatShare(t)
			if i := slices.IndexFunc(bands, func(b band) bool { return share != nil && *share <= b.upTo }); i >= 0 {
				bands[i].trials++
				bands[i].scores += *t.Score
			}
		}
	}
	if bands = slices.DeleteFunc(bands, func(b band) bool { return b.trials == 0 }); len(bands) == 0 {
		return nil
	}
	c := &canvas{Title: "Repetition against outcome", Caption: "Mean score by the share of a trial's calls that repeat an earlier one, over all arms. " +
		"Trials whose calls are unknown are left out. This shows no cause: a hard task can bring both repeats and failure."}
	x := scale{0, 1, width - right, right}
	for _, b := range bands {
		mean := b.scores / float64(b.trials)
		c.row(2, b.name, render.Score(mean)+" in "+render.Plural(b.trials, "trial"))
		c.line(grid, 10, point{x.from, c.Height + 11}, point{x.to, c.Height + 11})
		c.line(muted, 10, point{x.from, c.Height + 11}, point{x.at(mean), c.Height + 11})
		c.Height += 22
	}
	c.axis(x, x.ticks(0), render.Score, "mean score")
	return c
}
