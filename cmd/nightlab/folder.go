package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// acceptFolders lets a command whose argument is an experiment file take a folder of tasks instead.
func (a *app) acceptFolders(command *cobra.Command) *cobra.Command {
	var run experiments.FolderRun
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.StringVar(&run.Agent, "agent", "", "for a folder: the agent, such as oracle or nop (default the bench's, or builtin)")
	flags.StringArrayVar(&run.Models, "model", nil, "for a folder: PROVIDER/NAME; repeat it for one arm each (default the bench's)")
	flags.IntVar(&run.Attempts, "attempts", 0, "for a folder: attempts at each task (default 1)")
	flags.IntVar(&run.Concurrency, "concurrency", 0, "for a folder: trials at once (default 4)")
	flags.StringVar(&run.Sandbox, "sandbox", "", "for a folder: auto, native, docker or none")
	flags.StringSliceVar(&run.PassEnv, "pass-env", nil, "for a folder: names of variables that its tasks may have")
	command.Flags().AddFlagSet(flags)
	a.addNameFlag(command, "the experiment's name, in place of the file's (for a folder, default FOLDER-ARM)")
	command.Use = strings.Replace(command.Use, "FILE", "FILE|FOLDER", 1)
	command.Example += "\n  nightlab " + command.Name() + " path/to/bench --model ollama/qwen3 --attempts 3"

	withFile := command.RunE
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		if a.name != "" && len(args) > 1 {
			return badinput.Errorf("--name is for one experiment, and %d were given; run them one at a time", len(args))
		}
		run.Name = string(a.name)
		if !slices.ContainsFunc(args, experiments.IsFolder) {
			flags.VisitAll(func(flag *pflag.Flag) {
				if flag.Changed {
					err = badinput.Errorf("--%s is for a folder of tasks, and %s is not a folder; an experiment file has its own settings", flag.Name, args[0])
				}
			})
			if err != nil {
				return err
			}
			return withFile(command, args)
		}
		lab, err := notebook.Create(command.Context(), a.labDir)
		if err != nil {
			return err
		}
		for i, path := range args {
			if !experiments.IsFolder(path) {
				continue
			}
			file, note, err := run.Write(path, lab.Dir)
			if err != nil {
				return err
			}
			if note != "" {
				a.say("note: %s", note)
			}
			a.say("the experiment is %s; copy it to add prompts, rules or budgets", file)
			args[i] = file
		}
		return withFile(command, args)
	}
	return command
}
