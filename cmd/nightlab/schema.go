package main

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/experiments/schemas"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

func newSchemaCommand(app *app) *cobra.Command {
	kinds := lists.Map(schemas.Kinds, func(kind schemas.Kind) string { return string(kind) })
	return &cobra.Command{
		Use:       "schema experiment|task|script",
		Short:     "Print the JSON Schema of a kind of file, for editors",
		Example:   "  nightlab schema experiment > experiment.schema.json",
		Args:      arguments(1, 1),
		ValidArgs: kinds,
		RunE: func(_ *cobra.Command, args []string) error {
			if !slices.Contains(kinds, args[0]) {
				return badinput.Errorf("there is no schema %.60q; %s", args[0], configfile.Suggest(args[0], kinds))
			}
			text, err := schemas.Kind(args[0]).JSON()
			if err == nil {
				_, err = io.WriteString(app.stdout, text)
			}
			return err
		},
	}
}
