package notebook

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// relative is empty for an empty path.
func relative(dir, path string) string {
	found, err := filepath.Rel(dir, path)
	if err != nil {
		return ""
	}
	return found
}

func (l *Lab) pathTo(experiment experiments.Experiment) string {
	if l.Bucket != nil {
		return "" // nothing moves together with a bucket
	}
	return relative(l.Dir, experiment.Source())
}

// FileToRegrade finds the experiment's file: where it lay from the lab, since
// the two mostly move together, or else where it was.
func (e *Experiment) FileToRegrade() (string, error) {
	if err := e.RefuseImported(noWorkToGrade); err != nil {
		return "", err
	}
	if branch := e.Plan.Experiment.Branch; branch != nil {
		return "", badinput.Errorf("%s holds hand-picked forks, which keep the grading that %s had; regrade that trial's experiment, and fork it again", e.Name(), branch.Trial)
	}
	was := e.Plan.Experiment.Source()
	for _, path := range []string{filepath.Join(e.Lab.Dir, e.Plan.File), was} {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path, nil
		}
	}
	return "", badinput.Errorf("the file of %s is no longer at %s; give its path in place of the name", e.Name(), was)
}

// sameOrMoved reports whether two experiments differ at most in where their project lies.
func sameOrMoved(a, b experiments.Experiment) bool {
	dirA, dirB := filepath.Dir(a.Source()), filepath.Dir(b.Source())
	covers := func(pathsA, pathsB []string) bool {
		known := map[string]bool{}
		for _, path := range pathsA {
			known[path], known[filepath.Join(dirB, relative(dirA, path))] = true, true
		}
		return len(pathsA) == len(pathsB) && !slices.ContainsFunc(pathsB, func(path string) bool { return !known[path] })
	}
	if !covers(a.Sandbox.Hidden, b.Sandbox.Hidden) || !covers(a.Sandbox.ReadOnly, b.Sandbox.ReadOnly) {
		return false
	}
	a.Sandbox.Hidden, a.Sandbox.ReadOnly = b.Sandbox.Hidden, b.Sandbox.ReadOnly
	return digest.Of(a) == digest.Of(b)
}
