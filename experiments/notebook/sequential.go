package notebook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// refuseRedesign fails if an experiment that has trials would change what its
// sequential test had to settle beforehand, or would become or cease to be sequential.
func (e *Experiment) refuseRedesign(next experiments.Experiment) error {
	stored := e.Plan.Experiment
	if !stored.Design.IsSequential() && !next.Design.IsSequential() {
		return nil
	}
	changes := redesigned(stored, next)
	if len(changes) == 0 {
		return nil
	}
	rows, err := e.Lab.indexed(e.Name(), lean)
	if err != nil || !slices.ContainsFunc(rows.trials, func(t Trial) bool { return t.Score != nil }) {
		return err
	}
	return badinput.Errorf("%s already has trials, and a sequential design holds only if it is settled before the first. This file changes:\n  %s\n"+
		"To go on, undo that, or change `name:` to start a new experiment. Budgets and concurrency may change.\n"+
		"`nightlab resume %[1]s` finishes the experiment as it was stored", e.Name(), strings.Join(changes, "\n  "))
}

func redesigned(before, after experiments.Experiment) []string {
	var changes []string
	for _, setting := range []struct {
		name string
		read func(experiments.Experiment) string
	}{
		{"design.kind", func(e experiments.Experiment) string { return string(e.Design.Kind) }},
		{"design.effect", func(e experiments.Experiment) string { return fmt.Sprint(e.Design.Effect) }},
		{"design.harm", func(e experiments.Experiment) string { return string(e.Design.Harm) }},
		{"seed", func(e experiments.Experiment) string { return fmt.Sprint(e.Seed) }},
		{"arms", func(e experiments.Experiment) string {
			return strings.Join(e.ArmNames(), ", ")
		}},
		{"tasks and their attempts", func(e experiments.Experiment) string {
			return strings.Join(lists.Map(e.Tasks, func(task tasks.Task) string { return fmt.Sprintf("%s (%d)", task.Name, task.Attempts) }), ", ")
		}},
		{"tasks screened out, and their history", screened},
	} {
		if was, is := setting.read(before), setting.read(after); was != is {
			const room = 200
			changes = append(changes, fmt.Sprintf("%s: was %q, is %q", setting.name, safetext.Brief(was, room), safetext.Brief(is, room)))
		}
	}
	return changes
}

// screened covers what the test's effect was rescaled by.
func screened(e experiments.Experiment) string {
	if len(e.Screening.Uninformative) == 0 {
		return ""
	}
	names := slices.Concat(e.Screening.Uninformative, e.TaskNames())
	return strings.Join(lists.Map(names, func(name string) string {
		seen := e.Screening.Seen[name]
		return fmt.Sprintf("%s (%s, %g in %d)", name, seen.Label, seen.Sum, seen.Trials)
	}), ", ")
}

// countEarlierTries settles a sequential design's goals while it has no score. Later they must not move, or its stops would.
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
