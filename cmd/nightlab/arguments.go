package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// arguments is cobra.RangeArgs with an error that shows the right use.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", command.UseLine())
		}
		return nil
	}
}

// textOf reads standard input for "-", and no more of it than shows that it is too long.
func textOf(command *cobra.Command, arg string) (string, error) {
	if arg != "-" {
		return arg, nil
	}
	text, err := io.ReadAll(io.LimitReader(command.InOrStdin(), notebook.MaxText+1))
	return string(text), err
}

func addExperimentFlag(command *cobra.Command) *string {
	return command.Flags().String("experiment", "", "the experiment (default the lab's only one)")
}

// formatFlag is a --format flag.
type formatFlag struct{ render.Format }

func addFormatFlag(command *cobra.Command) *formatFlag {
	flag := &formatFlag{render.Terminal}
	command.Flags().Var(flag, "format", "table, markdown, json or csv")
	return flag
}

func (f *formatFlag) Set(text string) (err error) {
	f.Format, err = render.ParseFormat(text)
	return err
}

func (f *formatFlag) String() string { return string(f.Format) }

func (f *formatFlag) Type() string { return "format" }
