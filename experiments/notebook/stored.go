package notebook

import "github.com/nightlab-dev/nightlab/experiments"

// Stored gives the named experiment as its latest plan has it, or the zero value. Draft reports a plan that cannot be read.
func (l *Lab) Stored(name string) experiments.Experiment {
	plan, _, _ := l.latestPlan(name)
	return plan.Experiment
}
