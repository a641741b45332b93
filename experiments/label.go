package experiments

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// ParseLabel reads the label of a worker or an arm. Letter case does not count.
func ParseLabel(text string) (string, error) {
	return strings.ToLower(text), tasks.CheckName(text)
}

// WorkerLabel is what a worker must have to take the arm's trials; empty for any worker.
func (a Arm) WorkerLabel() string { return cmp.Or(a.Label, a.At(1).Label) }

// Labels lists the arms' distinct worker labels, the empty one included.
func (e Experiment) Labels() []string {
	return slices.Compact(slices.Sorted(slices.Values(lists.Map(e.Arms, Arm.WorkerLabel))))
}

// ForLabel gives the experiment with only the arms that have this worker label.
func (e Experiment) ForLabel(label string) Experiment {
	e.Arms = slices.DeleteFunc(slices.Clone(e.Arms), func(arm Arm) bool { return arm.WorkerLabel() != label })
	return e
}
