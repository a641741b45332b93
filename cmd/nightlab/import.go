package main

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/importers"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

func newImportCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "import PATH... --as NAME",
		Short: "Store results from elsewhere as an experiment",
		Long: "Store results from elsewhere as an experiment.\n\n" +
			"A path is a file or a folder of lemans runs, Harbor jobs, Inspect logs, ATIF or mini-swe-agent\n" +
			"trajectories, or nightlab's own export. Or it is a table (CSV, TSV or JSON Lines) with the columns\n" +
			"task, arm and score (0 to 1; empty for an invalid trial). Importing again adds only what is new.\n" +
			"A broken file is named, the rest is stored, and the exit code is 3.",
		Example: "  nightlab import runs/ jobs/ --as march\n  nightlab import results.csv --as prompts --control baseline",
		Args:    arguments(1, math.MaxInt),
	}
	var request imports.Request
	command.Flags().StringVar(&request.Name, "as", "", "the experiment's name")
	command.Flags().StringVar(&request.Control, "control", "", "the arm to compare the others with (default the one named control, else the first)")
	cobra.CheckErr(command.MarkFlagRequired("as"))
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		spool, err := imports.NewSpool()
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, spool.Close()) }()
		source, err := importers.ReadAll(command.Context(), args, spool)
		if err != nil {
			return err
		}
		lab, err := notebook.Create(command.Context(), app.labDir)
		if err != nil {
			return err
		}
		request.Source, request.Entries = filepath.Base(args[0]), source.Entries
		receipt, err := imports.Add(command.Context(), lab, request)
		if err != nil {
			return err
		}
		defer app.announceClaims(lab)
		for _, note := range importers.Shortened(append(receipt.Notes, source.Notes...)) {
			app.say("%s", note)
		}
		if err := app.printReceipt(receipt); err != nil {
			return err
		}
		if broken := slices.Concat(source.Broken, receipt.Refused); len(broken) > 0 {
			return &exitError{exitIncomplete, "all was imported but this:\n  " + strings.Join(importers.Shortened(broken), "\n  ")}
		}
		return nil
	}
	return command
}

func (a *app) printReceipt(receipt imports.Receipt) error {
	if receipt.Repeated > 0 {
		a.say("left out %s that repeated an earlier one", render.Plural(receipt.Repeated, "trial"))
	}
	if receipt.Revised > 0 {
		a.say("warning: %s had the stored score, but other figures; the stored figures stand", render.Plural(receipt.Revised, "row"))
	}
	if len(receipt.Shared) > 0 {
		a.say("some of these trials are in %s too; leaderboards, claims and history count them once",
			render.Some(lists.Map(receipt.Shared, func(s notebook.Shared) string { return s.Experiment })))
	}
	planned := receipt.Plan.Experiment
	added := render.Plural(receipt.Added, "trial")
	if receipt.Invalid > 0 {
		added += fmt.Sprintf(" (%d invalid, with no score)", receipt.Invalid)
	}
	if receipt.Known > 0 {
		added += fmt.Sprintf("; %d already stored", receipt.Known)
	}
	return a.print("%s: added %s. It has %s on %s, and the control is %s.\nNext: nightlab report %[1]s",
		planned.Name, added, render.Plural(len(planned.Arms), "arm"), render.Plural(len(planned.Tasks), "task"), planned.Control)
}
