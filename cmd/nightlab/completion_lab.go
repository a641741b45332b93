package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Completion has nowhere to show an error, so what cannot be read offers nothing.
// That includes a lab in a bucket: opening one waits on the network, and makes a cache.

func (a *app) experimentNames(*cobra.Command, []string) []string {
	lab, err := notebook.Browse(a.labDir)
	if err != nil {
		return nil
	}
	names, _ := lab.Names()
	return names
}

// plans opens the lab's experiments among those named, or all if there is none.
func (a *app) plans(named []string) (opened []*notebook.Experiment) {
	lab, err := notebook.Browse(a.labDir)
	if err != nil {
		return nil
	}
	names, _ := lab.Names()
	if meant := lists.Filter(names, func(name string) bool { return slices.Contains(named, name) }); len(meant) > 0 {
		names = meant
	}
	for _, name := range names {
		if experiment, err := lab.Experiment(name); err == nil {
			opened = append(opened, experiment)
		}
	}
	return opened
}

// plansMeant opens the experiments that the command line names, by themselves or through a trial.
func (a *app) plansMeant(command *cobra.Command, args []string) []*notebook.Experiment {
	if flag := command.Flag("experiment"); flag != nil {
		args = []string{flag.Value.String()}
	}
	return a.plans(lists.Map(args, func(arg string) string { return strings.Split(arg, "/")[0] }))
}

func armNames(opened []*notebook.Experiment) (names []string) {
	for _, experiment := range opened {
		planned := experiment.Plan.Experiment
		names = append(names, planned.ArmNames()...)
		if planned.Changes != nil {
			names = append(names, planned.Changes.Names()...)
		}
	}
	return names
}

func taskNames(opened []*notebook.Experiment) []string {
	return lists.Map(tasksOf(opened), func(task tasks.Task) string { return task.Name })
}

func suiteNames(opened []*notebook.Experiment) []string {
	return lists.Map(tasksOf(opened), func(task tasks.Task) string { return task.Suite })
}

func tasksOf(opened []*notebook.Experiment) (all []tasks.Task) {
	for _, experiment := range opened {
		all = append(all, experiment.Plan.Experiment.Tasks...)
	}
	return all
}

// completeTrial completes an id one part at a time, like a path, since a lab has thousands.
func (a *app) completeTrial(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	const attemptPart = 3 // of EXPERIMENT/TASK/ARM/ATTEMPT
	name, _, _ := strings.Cut(typed, "/")
	part, directive := strings.Count(typed, "/"), cobra.ShellCompDirectiveNoFileComp
	if part < attemptPart {
		directive |= cobra.ShellCompDirectiveNoSpace
	}
	names := a.experimentNames(command, args)
	if part == 0 {
		return fitting(lists.Map(names, func(name string) string { return name + "/" }), typed), directive
	}
	if !slices.Contains(names, name) {
		return nil, directive
	}
	var choices []string
	for _, experiment := range a.plans([]string{name}) {
		ids, _ := experiment.TrialIDs()
		for _, id := range ids {
			if rest, fits := strings.CutPrefix(id, typed); fits {
				choices = append(choices, typed+strings.SplitAfterN(rest, "/", 2)[0])
			}
		}
	}
	return fitting(choices, typed), directive
}
