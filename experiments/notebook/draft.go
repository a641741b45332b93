package notebook

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// Draft checks experiment against what the lab holds under its name, and gives
// the plan that would follow. Nothing is stored until Register. The caller
// holds the experiment's lock.
func (l *Lab) Draft(experiment experiments.Experiment) (*Experiment, error) {
	plans, err := l.plans(experiment.Name).All(l.ctx)
	if err != nil {
		return nil, err
	}
	if len(plans) > 0 {
		latest := latestOf(plans)
		if err := l.withPlan(latest).RefuseImported("it cannot be run; to start a new experiment, give it another `name:`"); err != nil {
			return nil, err
		}
		experiment = experiment.WithoutRepeats() // a stored plan that is resumed has them
		experiment = experiment.KeepingWorkspacesOf(latest.Experiment)
		keepControl(&experiment, latest.Experiment.Control)
		if err := l.withPlan(latest).refuseRedesign(experiment); err != nil {
			return nil, err
		}
		if experiment, err = l.withRepeats(plans, experiment); err != nil {
			return nil, err
		}
		if sameOrMoved(latest.Experiment, experiment) {
			latest.Experiment.Sandbox = experiment.Sandbox
			return l.withPlan(latest), nil
		}
	}
	draft := l.withPlan(l.nextPlan(plans, experiment))
	if err := draft.countEarlierTries(); err != nil {
		return nil, err
	}
	if err := draft.refuseEdits(plans); err != nil {
		return draft, err
	}
	return draft, draft.refuseFreedSources(plans)
}

// nextPlan gives each edited task a new grading, so that no earlier grade counts for it.
func (l *Lab) nextPlan(earlier []Plan, experiment experiments.Experiment) Plan {
	plan := Plan{
		Format: Format, Revision: len(earlier) + 1, Recorded: time.Now().UTC(), Experiment: experiment,
		File: l.pathTo(experiment), Gradings: map[string]string{},
	}
	if len(earlier) > 0 {
		maps.Copy(plan.Gradings, earlier[len(earlier)-1].Gradings)
	}
	rubrics, _ := latestVersions(earlier)
	for _, task := range experiment.Tasks {
		if old, seen := rubrics[task.Name]; seen && len(old.differences(rubricOf(experiment, task))) > 0 {
			plan.Gradings[task.Name] = gradingID(plan.Revision)
		}
	}
	return latestOf(append(slices.Clip(earlier), plan))
}

// latestVersions gives the latest version of each task and arm, including those that later plans dropped.
func latestVersions(plans []Plan) (map[string]rubric, map[string]experiments.Arm) {
	rubrics, arms := map[string]rubric{}, map[string]experiments.Arm{}
	for _, plan := range plans {
		for _, task := range plan.Experiment.Tasks {
			rubrics[task.Name] = rubricOf(plan.Experiment, task)
		}
		for _, arm := range plan.Experiment.Settings() {
			arms[arm.Name] = arm
		}
	}
	return rubrics, arms
}

// Register stores the plan, unless it is stored already.
func (e *Experiment) Register() error {
	plan, path := e.Plan, e.Lab.plans(e.Name()).Path(e.Plan.Revision)
	stored, found, err := store.Read[Plan](e.Lab.ctx, path)
	if !found && err == nil {
		if plan.Seen, err = e.progressBefore(); err != nil {
			return err
		}
		if err = store.WriteOnce(e.Lab.ctx, path, plan); errors.Is(err, fs.ErrExist) {
			stored, found, err = store.Read[Plan](e.Lab.ctx, path)
		}
	}
	// Another machine that shares the bucket may have stored this revision first.
	if found && !stored.Recorded.Equal(plan.Recorded) {
		return fmt.Errorf("another command has changed %s meanwhile; try again", e.Name())
	}
	return err
}

// keepControl stops a reordered file from changing which arm is the control.
func keepControl(experiment *experiments.Experiment, control string) {
	i := slices.IndexFunc(experiment.Arms, func(arm experiments.Arm) bool { return arm.Name == control })
	if i < 0 || experiment.Control == "control" {
		return
	}
	first := experiment.Arms[i]
	rest := slices.Delete(slices.Clone(experiment.Arms), i, i+1)
	slices.SortFunc(rest, func(a, b experiments.Arm) int { return strings.Compare(a.Name, b.Name) })
	experiment.Control, experiment.Arms = control, append([]experiments.Arm{first}, rest...)
	experiment.LinkToControl()
}

// countEarlierTries sets the count that a sequential design's thresholds depend on. After the
// first score it is fixed, since a change would move the point at which the experiment stops.
func (e *Experiment) countEarlierTries() error {
	planned := &e.Plan.Experiment
	if !planned.Design.IsSequential() {
		return nil
	}
	results, err := e.LeanResults()
	if err != nil || slices.ContainsFunc(results.Trials, func(t Trial) bool { return t.Score != nil }) {
		return err
	}
	planned.EarlierTries = nil
	if len(results.Earlier) > 0 {
		planned.EarlierTries = map[string]int{}
	}
	for arm, earlier := range results.Earlier {
		planned.EarlierTries[arm] = len(earlier)
	}
	return nil
}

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
		return "" // a path relative to a bucket means nothing
	}
	return relative(l.Dir, experiment.Source())
}

// sameOrMoved reports whether two experiments differ at most in the location of their project.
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
