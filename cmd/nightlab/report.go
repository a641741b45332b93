package main

import (
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

const htmlFormat render.Format = "html"

const reportFormats = "table, markdown, json, csv, html or comment"

// reportFormat is a --format flag that takes html and comment too.
type reportFormat struct{ formatFlag }

func (f *reportFormat) Set(text string) error {
	if f.Format = render.Format(text); f.Format != htmlFormat && f.Format != render.Comment && f.formatFlag.Set(text) != nil {
		return fmt.Errorf("unknown format %q: use %s", text, reportFormats)
	}
	return nil
}

func newReportCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "report [NAME]",
		Short:   "Compare each arm with the control, and say what to do",
		Example: "  nightlab report demo\n  nightlab report demo --full\n  nightlab report demo --format json\n  nightlab report demo --format html > demo.html\n  nightlab report demo --format comment",
		Args:    arguments(0, 1),
	}
	format := &reportFormat{formatFlag{render.Terminal}}
	command.Flags().Var(format, "format", reportFormats)
	control := command.Flags().String("control", "", "compare with this arm instead (imported results only)")
	full := command.Flags().Bool("full", false, "add every table to the summary; json, csv and html are always whole")
	confirm := command.Flags().Bool("confirm", false, "in place of the report, write the experiment that confirms the best set of changes")
	gate := addGateFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if format.Format == render.Comment && *full {
			return badinput.Errorf("a comment is always short; for every table, use --full with --format markdown")
		}
		if format.Format != htmlFormat {
			// Most of the heap is the trials, which live to the end; by default it would grow to twice that.
			debug.SetGCPercent(20)
		}
		experiment, err := app.experiment(command.Context(), args)
		if err != nil {
			return err
		}
		if err := gate.refuseForks(experiment); err != nil {
			return err
		}
		if experiment.Plan.Experiment.Branch != nil && format.Format == render.Comment {
			return badinput.Errorf("%s holds hand-picked forks, which have no verdict for a comment; use --format markdown", experiment.Name())
		}
		if experiment.Plan.Experiment.Branch != nil && format.Format != htmlFormat {
			_, err := app.writeForks(experiment, format.Format)
			return err
		}
		read := experiment.LeanResults
		if format.Format == htmlFormat {
			read = experiment.Results
		}
		results, err := read()
		if err == nil && *control != "" {
			results, err = report.WithControl(results, *control)
		}
		if err == nil {
			results, err = gate.ask(results)
		}
		if err != nil {
			return err
		}
		if *confirm {
			return app.writeConfirmation(command.Context(), experiment, report.BuildInPlace(results))
		}
		if format.Format == htmlFormat {
			if err := siteOf(experiment.Lab).WriteFile(app.stdout, results); err != nil || !gate.asked() {
				return err
			}
			return gate.exit(app, report.BuildInPlace(results))
		}
		built := report.BuildInPlace(results)
		write := built.Write
		if *full {
			write = built.WriteFull
		}
		if err := write(app.stdout, format.Format); err != nil {
			return err
		}
		return gate.exit(app, built)
	}
	return command
}
