package grading

import (
	"context"
	"fmt"
	"slices"

	"github.com/nightlab-dev/nightlab/activities/blame"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// doubtful returns the first check whose failure may have another cause than the files, or zero if there is none.
func (r run) doubtful() checkRun {
	if i := slices.IndexFunc(r, func(check checkRun) bool { return check.cause != "" }); i >= 0 {
		return r[i]
	}
	return checkRun{}
}

// attempts holds the runs of the checks on one set of files.
type attempts struct {
	grader
	again runner
	best  []notebook.CheckResult // kept because an infrastructure error can only lower a result
	last  checkRun               // the latest that was doubtful
}

func (a *attempts) run(ctx context.Context) (blame.Cause, error) {
	ran, err := a.again(ctx)
	if err != nil {
		return "", err
	}
	if results := a.results(ran); a.best == nil || total(results) >= total(a.best) {
		a.best = results
	}
	a.last = ran.doubtful()
	return a.last.cause, nil
}

// compareWith runs the checks on other files, and looks only at the one in doubt.
func (a *attempts) compareWith(other runner) blame.Step {
	return func(ctx context.Context) (blame.Cause, error) {
		ran, err := other(ctx)
		return slices.DeleteFunc(ran, func(check checkRun) bool { return check.Name != a.last.Name }).doubtful().cause, err
	}
}

// findBlame reruns the checks until it knows whether a doubtful failure is the agent's. If it is not, the error is a *NoVerdict.
func (g grader) findBlame(ctx context.Context, work runner) ([]notebook.CheckResult, error) {
	a := &attempts{grader: g, again: work}
	cause, err := a.run(ctx)
	if cause == "" {
		return a.best, err
	}
	steps := blame.Steps{Work: a.run, Untouched: a.compareWith(g.onCopy(g.Origin.Prepared, nil))}
	if g.solved() {
		steps.Solution = a.compareWith(g.onSolution)
	}
	party, err := blame.Find(ctx, cause, steps)
	if err == nil && party == blame.Host {
		why := fmt.Sprintf("%s %s, with the agent's files and without them: %s", a.last.Name, a.last.cause, a.last.broken)
		return nil, &NoVerdict{Why: why, Output: a.last.output}
	}
	return a.best, err
}

// retry runs the checks on files that are only being compared, so nobody is blamed.
func (g grader) retry(ctx context.Context, files runner) ([]notebook.CheckResult, error) {
	a := &attempts{grader: g, again: files}
	cause, err := a.run(ctx)
	if cause != "" {
		_, err = blame.Find(ctx, cause, blame.Steps{Work: a.run})
	}
	*g.inDoubt = *g.inDoubt || a.last.cause != ""
	return a.best, err
}
