package main

import (
	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/results/claims"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func newNotebookCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:     "notebook [NAME...]",
		Short:   "Print claims, verdicts, designs, amendments and notes as Markdown",
		Example: "  nightlab notebook > NOTEBOOK.md\n  nightlab notebook demo",
		RunE: func(command *cobra.Command, names []string) error {
			lab, err := notebook.Open(command.Context(), app.labDir)
			if err != nil {
				return err
			}
			document, err := claims.Notebook(lab, names)
			if err != nil {
				return err
			}
			return document.Write(app.stdout, render.Markdown)
		},
	}
}
