package report

import (
	"slices"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// Missing counts the rows that an imported table seems to lack. They are stressed as invalid trials are.
type Missing struct {
	Arm     int `json:"arm"`
	Control int `json:"control"`
}

// MissingRows finds the blocks that one side lacks and the other has, at an attempt that this side made elsewhere.
// A tool that writes no row for a crash leaves such gaps. A side that was run on a small part of the tasks, in full, has none.
func MissingRows(own, other []*notebook.Trial) []*notebook.Trial {
	if slices.EqualFunc(own, other, func(a, b *notebook.Trial) bool { return blockOf(a) == blockOf(b) }) {
		return nil // the usual case, found without the maps
	}
	blocks, tasks, attempts := make(map[experiments.Block]bool, len(own)), map[string]bool{}, map[int]bool{}
	for _, t := range own {
		blocks[blockOf(t)], tasks[t.Task], attempts[t.Attempt] = true, true, true
	}
	var missing []*notebook.Trial
	absentTasks, hasGaps := map[string]bool{}, false
	for _, t := range other {
		if !attempts[t.Attempt] || blocks[blockOf(t)] {
			continue
		}
		missing = append(missing, &notebook.Trial{Task: t.Task, Attempt: t.Attempt})
		if tasks[t.Task] {
			hasGaps = true
		} else {
			absentTasks[t.Task] = true
		}
	}
	if !hasGaps && len(absentTasks) > len(tasks) {
		return nil
	}
	return missing
}
