package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/importers"
)

func newImportCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "import PATH --as NAME",
		Short: "Store a table of results from elsewhere as an experiment",
		Long: "Store a table of results from elsewhere as an experiment.\n\n" +
			"The table is CSV, TSV or JSON Lines, with one trial a row. It needs the columns task, arm and\n" +
			"score (0 to 1; empty for an invalid trial). It may have attempt, suite, cost_usd, seconds, passed,\n" +
			"and whatever `nightlab trials --format csv` writes. Importing again adds only the new rows.",
		Example: "  nightlab import results.csv --as march\n  nightlab import runs.jsonl --as prompts --control baseline",
		Args:    arguments(1, 1),
	}
	var request notebook.Import
	command.Flags().StringVar(&request.Name, "as", "", "the experiment's name")
	command.Flags().StringVar(&request.Control, "control", "", "the arm to compare the others with (default the one named control, else the first)")
	cobra.CheckErr(command.MarkFlagRequired("as"))
	command.RunE = func(command *cobra.Command, args []string) error {
		source, err := importers.Read(args[0])
		if err != nil {
			return err
		}
		lab, err := notebook.Create(app.labDir)
		if err != nil {
			return err
		}
		request.Source, request.Entries = filepath.Base(args[0]), source.Entries
		receipt, err := lab.Import(command.Context(), request)
		if err != nil {
			return err
		}
		for _, note := range source.Notes {
			app.say("%s", note)
		}
		return app.printReceipt(receipt)
	}
	return command
}

func (a *app) printReceipt(receipt notebook.Receipt) error {
	if receipt.Repeated > 0 {
		a.say("left out %s that repeated an earlier one", view.Plural(receipt.Repeated, "row"))
	}
	if receipt.Revised > 0 {
		a.say("warning: %s had the stored score, but other figures; the stored figures stand", view.Plural(receipt.Revised, "row"))
	}
	planned := receipt.Plan.Experiment
	added := view.Plural(receipt.Added, "trial")
	if receipt.Invalid > 0 {
		added += fmt.Sprintf(" (%d invalid, with no score)", receipt.Invalid)
	}
	if receipt.Known > 0 {
		added += fmt.Sprintf("; %d already stored", receipt.Known)
	}
	return a.print("%s: added %s. It has %s on %s, and the control is %s.\nNext: nightlab report %[1]s",
		planned.Name, added, view.Plural(len(planned.Arms), "arm"), view.Plural(len(planned.Tasks), "task"), planned.Control)
}
