package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
)

func newRootCommand(app *app) *cobra.Command {
	root := &cobra.Command{
		Use:           "nightlab",
		Short:         "Run A/B experiments on coding agents, and learn what the evidence is worth",
		Example:       "  nightlab init try && cd try\n  nightlab run experiment.yaml",
		Version:       describeBuild(buildInfo()),
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			err := cmp.Or(command.ValidateRequiredFlags(), command.ValidateFlagGroups())
			app.began = err == nil
			zap.ReplaceGlobals(app.logger())
			return err
		},
	}
	root.SetOut(app.stdout)
	root.SetErr(app.stderr)
	root.PersistentFlags().StringVar(&app.labDir, "lab", cmp.Or(os.Getenv("NIGHTLAB_LAB"), ".nightlab"), "the folder or s3://BUCKET/PREFIX that holds everything stored (or set NIGHTLAB_LAB)")
	root.PersistentFlags().BoolVar(&app.verbose, "verbose", false, "log Temporal's own messages too")
	// Every command takes --temporal, so that an alias can hold it; only those that use it show it.
	app.addTemporalFlag(root.PersistentFlags())
	root.PersistentFlags().Lookup("temporal").Hidden = true
	root.SetVersionTemplate("nightlab {{.Version}}\n")
	app.addCommands(root)
	app.addCompletion(root)
	return root
}

func (a *app) addCommands(root *cobra.Command) {
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Prepare:", newInitCommand(a), newMineCommand(a), newDoctorCommand(a), a.acceptFolders(newCheckCommand(a)), a.acceptFolders(newPlanCommand(a)),
		newRulesCommand(a), newSchemaCommand(a))
	group("Run:", a.usingTemporal(a.acceptFolders(newRunCommand(a)), newStatusCommand(a), newPauseCommand(a), newResumeCommand(a),
		newCancelCommand(a), newWorkerCommand(a))...)
	group("Read the results:", newReportCommand(a), newTrialsCommand(a), newShowCommand(a), newServeCommand(a), newTasksCommand(a),
		newLeaderboardCommand(a))
	group("Ask why, and what if:", newTryRuleCommand(a), a.usingTemporal(newForkCommand(a))[0], newRegradeCommand(a), newShellCommand(a),
		newRetrievalCommand(a))
	group("Keep the lab:", newNoteCommand(a), newClaimCommand(a), newNotebookCommand(a), newImportCommand(a), newExportCommand(a),
		newRetireCommand(a), newGCCommand(a))
	root.InitDefaultHelpCmd()
	help, _, _ := root.Find([]string{"help"})
	help.Example = "  nightlab help run"
}

func (a *app) addTemporalFlag(flags *pflag.FlagSet) {
	flags.StringVar(&a.temporal, "temporal", "", "`HOST:PORT` of a Temporal server: a cluster's, or one to use in place of the built-in one")
}

func (a *app) usingTemporal(commands ...*cobra.Command) []*cobra.Command {
	for _, command := range commands {
		a.addTemporalFlag(command.Flags())
	}
	return commands
}
