package main

import (
	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

// nameFlag is a --name flag, which replaces the name of the experiment that a command loads. It
// refuses an empty one, which in a script is an unset variable and would mean the file's own name.
type nameFlag string

func (a *app) addNameFlag(command *cobra.Command, usage string) {
	command.Flags().Var(&a.name, "name", usage)
}

func (f *nameFlag) Set(name string) error {
	*f = nameFlag(name)
	return tasks.CheckName(name)
}

func (f *nameFlag) String() string { return string(*f) }

func (f *nameFlag) Type() string { return "string" }
