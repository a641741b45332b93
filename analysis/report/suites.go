package report

import (
	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// suites gives the suite of each task that has one.
type suites map[string]string

func suitesOf(experiment experiments.Experiment) suites {
	s := suites{}
	for _, task := range experiment.Tasks {
		if task.Suite != "" {
			s[task.Name] = task.Suite
		}
	}
	return s
}

func (s suites) score(t *notebook.Trial) analysis.Trial {
	return analysis.Trial{Task: t.Task, Suite: s[t.Task], Attempt: t.Attempt, Score: t.Score}
}
