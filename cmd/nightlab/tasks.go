package main

import (
	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis/report/tasklist"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func newTasksCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "tasks [NAME...]",
		Short:   "Label each task floor, ceiling or informative, from the named experiments or the whole lab",
		Example: "  nightlab tasks\n  nightlab tasks pilot --arm control --format csv",
	}
	arm := command.Flags().String("arm", "", "count only the trials of arms with this name")
	format := addFormatFlag(command)
	command.RunE = func(_ *cobra.Command, names []string) error {
		all, retired, err := app.survey(names)
		if err != nil {
			return err
		}
		list, err := tasklist.Build(all, *arm, retired)
		if err != nil {
			return err
		}
		return list.Write(app.stdout, format.Format)
	}
	return command
}

// survey gathers the results of the named experiments, or else of all, and the lab's retired tasks.
func (a *app) survey(names []string) ([]notebook.Results, map[string]notebook.Retirement, error) {
	lab, err := notebook.Open(a.labDir)
	if err != nil {
		return nil, nil, err
	}
	all, err := lab.Named(names)
	if err != nil {
		return nil, nil, err
	}
	retired, err := lab.Retired()
	return all, retired, err
}
