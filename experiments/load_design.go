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
	case len(f.Arms) < 2:
		return f.doc.Errorf(yamlfile.At("design", "kind"), "a sequential design compares arms with the control, and there is only one arm; add another, or use kind: fixed")
	case f.Design.Effect > maxEffect:
		return f.doc.Errorf(yamlfile.At("design", "effect"), "a sequential design needs an effect of at most %g; lower it, or use kind: fixed", maxEffect)
	}
	return nil
}

// setAttempts gives the tasks that set no attempts the file's, or else the design's default.
func (f *File) setAttempts(written int, history History) {
	const fixedDefault, most = 3, 10_000
	if written == 0 && f.Design.IsSequential() {
		written = min(most, (history.MaxBlocks(f.Experiment)+len(f.Tasks)-1)/len(f.Tasks))
	}
	for i, task := range f.Tasks {
		f.Tasks[i].Attempts = cmp.Or(task.Attempts, written, fixedDefault)
	}
}
