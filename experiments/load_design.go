package experiments

import (
	"cmp"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// checkDesign refuses a sequential design that has no test to run.
func (f *File) checkDesign(experimentSpec) error {
	const maxEffect = 0.5
	switch {
	case !f.Design.IsSequential():
		f.Design.Harm = "" // a fixed design drops no arm
	case len(f.Arms) < 2:
		return f.doc.Errorf(yamlfile.At("design", "kind"), "a sequential design compares arms with the control, and there is only one arm; add another, or use kind: fixed")
	case f.Design.Effect > maxEffect:
		return f.doc.Errorf(yamlfile.At("design", "effect"), "a sequential design needs an effect of at most %g; lower it, or use kind: fixed", maxEffect)
	}
	return nil
}

// keepStoredDesign settles what a sequential file leaves open. A stored experiment keeps
// what it began with, since its stops are worked out again from its trials.
func (f *File) keepStoredDesign(stored Experiment) {
	if !stored.Design.IsSequential() {
		f.Design.Harm = cmp.Or(f.Design.Harm, TestHarm)
		return
	}
	f.EarlierTries = stored.EarlierTries
	if f.Design.Harm == "" || f.Design.Harm == IgnoreHarm && stored.Design.Harm == "" {
		f.Design.Harm = stored.Design.Harm
	}
}

// setAttempts gives the tasks that set no attempts the file's, or else the design's default.
func (f *File) setAttempts(written int, history History) error {
	const fixedDefault, most = 3, 10_000
	if f.Design.IsSequential() {
		stored, err := history.Stored(f.Name)
		if err != nil {
			return err
		}
		f.keepStoredDesign(stored)
		written = cmp.Or(written, min(most, (history.MaxBlocks(f.Experiment)+len(f.Tasks)-1)/len(f.Tasks)))
	}
	for i, task := range f.Tasks {
		f.Tasks[i].Attempts = cmp.Or(task.Attempts, written, fixedDefault)
	}
	return nil
}
