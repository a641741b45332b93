package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/nightlab-dev/nightlab/examples"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

var completionExamples = map[string]string{
	"bash":       "  source <(nightlab completion bash)",
	"zsh":        "  source <(nightlab completion zsh)",
	"fish":       "  nightlab completion fish | source",
	"powershell": "  nightlab completion powershell | Out-String | Invoke-Expression",
}

// addCompletion adds the completion command, and says how each argument and flag is completed.
func (a *app) addCompletion(root *cobra.Command) {
	for _, command := range root.Commands() {
		if command.ValidArgs == nil && command.ValidArgsFunction == nil {
			command.ValidArgsFunction = a.argumentCompletion(command.Name())
		}
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			cobra.CheckErr(command.RegisterFlagCompletionFunc(flag.Name, a.flagCompletion(command.Name(), flag.Name)))
		})
	}
	cobra.CheckErr(root.MarkPersistentFlagDirname("lab"))
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.Short = "Print a script that lets your shell complete commands, experiments and trials"
	for _, shell := range completion.Commands() {
		shell.Example = completionExamples[shell.Name()]
	}
	completion.Example = strings.Join([]string{completionExamples["bash"], completionExamples["zsh"], completionExamples["fish"]}, "\n")
}

func (a *app) argumentCompletion(command string) cobra.CompletionFunc {
	switch command {
	case "status", "pause", "resume", "cancel", "report", "trials", "try-rule", "export":
		return firstOnly(offering(a.experimentNames))
	case "tasks", "leaderboard", "notebook":
		return offering(func(command *cobra.Command, given []string) []string {
			return lists.Filter(a.experimentNames(command, given), func(name string) bool { return !slices.Contains(given, name) })
		})
	case "regrade":
		return firstOnly(orFiles(offering(a.experimentNames)))
	case "show", "fork", "shell":
		return firstOnly(a.completeTrial)
	case "retire":
		return firstOnly(offering(func(*cobra.Command, []string) []string { return taskNames(a.plans(nil)) }))
	case "rules":
		return firstOnly(offering(presetNames))
	case "check", "plan", "retrieval":
		return firstOnly(yamlFiles)
	case "run":
		return yamlFiles
	case "init":
		return firstOnly(folders)
	case "import":
		return orFiles(cobra.NoFileCompletions)
	}
	return cobra.NoFileCompletions
}

func (a *app) flagCompletion(command, flag string) cobra.CompletionFunc {
	switch flag {
	case "example":
		return words(examples.Names...)
	case "format":
		return formatCompletion(command)
	case "experiment":
		return offering(a.experimentNames)
	case "arm", "control":
		return offering(func(command *cobra.Command, args []string) []string { return armNames(a.plansMeant(command, args)) })
	case "task":
		return offering(func(command *cobra.Command, args []string) []string { return taskNames(a.plansMeant(command, args)) })
	case "suite":
		return offering(func(command *cobra.Command, args []string) []string { return suiteNames(a.plansMeant(command, args)) })
	case "trial":
		return a.completeTrial
	case "when":
		return offering(presetNames)
	case "direction":
		return words("better", "worse")
	case "require":
		return words("lead", "finding", "general_finding", "cheaper")
	case "cost":
		return words("dollars", "time")
	case "sandbox":
		return words("auto", "native", "docker", "none")
	case "file":
		return yamlFiles
	case "to":
		return folders
	}
	return cobra.NoFileCompletions
}

func formatCompletion(command string) cobra.CompletionFunc {
	switch command {
	case "check":
		return words("table", "json")
	case "report":
		return words("table", "markdown", "json", "csv", "html", "comment")
	}
	return words("table", "markdown", "json", "csv")
}

var (
	yamlFiles = cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt)
	folders   = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)
)

func presetNames(*cobra.Command, []string) []string {
	return lists.Map(rules.Presets(), func(preset rules.Preset) string { return preset.Name })
}

func words(all ...string) cobra.CompletionFunc {
	return offering(func(*cobra.Command, []string) []string { return all })
}

func offering(list func(command *cobra.Command, args []string) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return fitting(list(command, args), typed), cobra.ShellCompDirectiveNoFileComp
	}
}

// fitting keeps each choice once. Imported names can hold anything, so it drops those with control characters.
func fitting(choices []string, typed string) []string {
	kept := lists.Filter(choices, func(choice string) bool {
		return choice != "" && strings.HasPrefix(choice, typed) && safetext.Terminal(choice) == choice && !strings.ContainsAny(choice, "\n\t")
	})
	slices.Sort(kept)
	return slices.Compact(kept)
}

func firstOnly(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(command, args, typed)
	}
}

// orFiles lets the shell offer files when nothing else fits.
func orFiles(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		choices, _ := complete(command, args, typed)
		return choices, cobra.ShellCompDirectiveDefault
	}
}
