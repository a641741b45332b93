package analysis

import (
	"slices"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// matched keeps the trials that count and whose block counts on the other side too, and lines them up by task.
func matched(pair Pair) (strata []stratum, unshared []string) {
	type block struct {
		task    string
		attempt int
	}
	controls := map[block]float64{}
	for _, t := range lists.Filter(pair.Control, Trial.counts) {
		controls[block{t.Task, t.Attempt}] = *t.Score
	}
	side := func(read func(own, control float64) float64) sample {
		return collect(lists.Filter(pair.Arm, Trial.counts), func(t Trial) (string, float64, bool) {
			control, found := controls[block{t.Task, t.Attempt}]
			return t.Task, read(*t.Score, control), found
		})
	}
	own := side(func(own, _ float64) float64 { return own })
	control := side(func(_, control float64) float64 { return control })
	differences := side(func(own, control float64) float64 { return own - control })
	strata = lists.Map(own.tasks(), func(task string) stratum {
		return stratum{task: task, arm: own[task], control: control[task], pairs: differences[task]}
	})
	unshared = slices.Concat(scores(pair.Arm).tasks(), scores(pair.Control).tasks())
	slices.Sort(unshared)
	return strata, slices.DeleteFunc(slices.Compact(unshared), func(task string) bool { return own[task] != nil })
}

// relabelled gives the strata within which labels may be swapped. Two trials
// that share their start can swap only with each other: the sign-flip test.
func relabelled(strata []stratum) []stratum {
	var units []stratum
	for _, s := range strata {
		if s.pairs == nil {
			units = append(units, s)
		}
		for _, difference := range s.pairs {
			units = append(units, stratum{arm: cell{difference / s.pairs.size()}, control: cell{0}})
		}
	}
	return units
}
