package main

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// app is what every command shares.
type app struct {
	stdout, stderr io.Writer
	labDir         string
	temporal       string
	verbose        bool
	began          bool // the command line was understood
}

func newRootCommand(app *app) *cobra.Command {
	root := &cobra.Command{
		Use:           "nightlab",
		Short:         "Run A/B experiments on coding agents, and learn what the evidence is worth",
		Example:       "  nightlab init try && cd try\n  nightlab run experiment.yaml",
		Version:       describeBuild(build()),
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
	group("Prepare:", newInitCommand(a), newDoctorCommand(a), a.acceptFolders(newCheckCommand(a)), a.acceptFolders(newPlanCommand(a)),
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

// arguments is cobra.RangeArgs with an error that shows the right use.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("usage: %s", command.UseLine())
		}
		return nil
	}
}

func (a *app) logger() *zap.Logger {
	encoding := zap.NewDevelopmentEncoderConfig()
	encoding.EncodeTime = zapcore.TimeEncoderOfLayout("15:04:05")
	return a.loggerWith(zapcore.NewConsoleEncoder(encoding))
}

func (a *app) loggerWith(encoder zapcore.Encoder) *zap.Logger {
	level := zap.InfoLevel
	if a.verbose {
		level = zap.DebugLevel
	}
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(a.stderr)), level))
}

// say tells the user something on standard error.
func (a *app) say(format string, args ...any) {
	_, _ = fmt.Fprintln(a.stderr, safetext.Terminal(fmt.Sprintf(format, args...)))
}

// print writes a line of results to standard output.
func (a *app) print(format string, args ...any) error {
	_, err := fmt.Fprintln(a.stdout, safetext.Terminal(fmt.Sprintf(format, args...)))
	return err
}

// experiment opens the experiment named in args, or else the lab's only one.
func (a *app) experiment(args []string) (*notebook.Experiment, error) {
	lab, err := notebook.Open(a.labDir)
	if err != nil {
		return nil, err
	}
	if len(args) > 0 {
		return lab.Experiment(args[0])
	}
	return lab.OnlyExperiment()
}

// formatFlag is a --format flag.
type formatFlag struct{ view.Format }

func addFormatFlag(command *cobra.Command) *formatFlag {
	flag := &formatFlag{view.Terminal}
	command.Flags().Var(flag, "format", "table, markdown, json or csv")
	return flag
}

func (f *formatFlag) Set(text string) (err error) {
	f.Format, err = view.ParseFormat(text)
	return err
}

func (f *formatFlag) String() string { return string(f.Format) }
func (f *formatFlag) Type() string   { return "format" }
