package main

import (
	"math"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/activities/environment"
)

func newDoctorCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:     "doctor [PROGRAM...]",
		Short:   "Try the sandboxes, and say how to mend what does not work",
		Example: "  nightlab doctor\n  nightlab doctor ruby node",
		Args:    arguments(0, math.MaxInt),
		RunE: func(command *cobra.Command, programs []string) error {
			var failure error
			for _, finding := range environment.Diagnose(command.Context(), programs) {
				mark, fix := "ok", ""
				if !finding.OK {
					mark, failure = "FAIL", &exitError{exitFailed, "something needs mending; see above"}
				}
				if finding.Fix != "" {
					fix = "\n      fix: " + finding.Fix
				}
				if err := app.print("%-5s %s: %s%s", mark, finding.Name, finding.Detail, fix); err != nil {
					return err
				}
			}
			return failure
		},
	}
}
