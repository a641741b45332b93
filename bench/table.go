//go:build linux

package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
)

// cell names the figures of one contender on one line.
type cell struct{ row, key, contender string }

// results holds a figure from each run.
type results map[cell][]float64

func (all results) table(rows []row, names []string) render.Table {
	table := render.Table{Columns: []render.Column{{Title: "Work"}}}
	for _, name := range append(slices.Clone(names), "Ratio") {
		table.Columns = append(table.Columns, render.Column{Title: name, Kind: render.FigureKind})
	}
	table.Columns = append(table.Columns, render.Column{Title: "Target"})
	for _, r := range rows {
		for _, l := range r.lines {
			cells, medians := []string{l.title}, map[string]float64{}
			for _, name := range names {
				runs := all[cell{r.name, l.key, name}]
				if cells = append(cells, spread(runs)); len(runs) > 0 {
					medians[name] = median(runs)
				}
			}
			if len(medians) > 0 {
				table.Rows = append(table.Rows, append(cells, l.ratioAndTarget(medians)...))
			}
		}
	}
	return table
}

// ratioAndTarget gives the line's last two cells.
func (l line) ratioAndTarget(medians map[string]float64) []string {
	var peers []float64
	for name, figure := range medians {
		if name == l.against || l.against == "" && name != nightlab && name != shell {
			peers = append(peers, figure)
		}
	}
	ours, measured := medians[nightlab]
	ratio, target := "", ""
	if measured && len(peers) > 0 {
		share := ours / slices.Min(peers)
		if ratio = figure(share); l.ratio > 0 {
			target = verdict("ratio ", share, l.ratio)
		}
	}
	if measured && l.max > 0 {
		target = verdict("", ours, l.max)
	}
	return []string{ratio, target}
}

func verdict(what string, value, limit float64) string {
	if value <= limit {
		return fmt.Sprintf("%s≤ %g: met", what, limit)
	}
	return fmt.Sprintf("%s≤ %g: missed", what, limit)
}

func spread(runs []float64) string {
	if len(runs) == 0 {
		return ""
	}
	low, high := figure(slices.Min(runs)), figure(slices.Max(runs))
	if low == high {
		return low
	}
	return fmt.Sprintf("%s (%s–%s)", figure(median(runs)), low, high)
}

// figure keeps three digits, or all of a whole part that has more.
func figure(x float64) string {
	if text := fmt.Sprintf("%.3g", x); !strings.Contains(text, "e+") {
		return text
	}
	return strconv.FormatFloat(x, 'f', 0, 64)
}
