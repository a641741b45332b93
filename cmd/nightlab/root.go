package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"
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
		Version:       version(),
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
	root.PersistentFlags().StringVar(&app.temporal, "temporal", "", "HOST:PORT of a Temporal server: a cluster's, or one to use in place of the built-in one")
	root.PersistentFlags().BoolVar(&app.verbose, "verbose", false, "log Temporal's own messages too")
	root.AddCommand(
		newInitCommand(app), newDoctorCommand(app), newRulesCommand(app),
		app.acceptFolders(newCheckCommand(app)), app.acceptFolders(newPlanCommand(app)), app.acceptFolders(newRunCommand(app)),
		newStatusCommand(app), newPauseCommand(app), newResumeCommand(app), newCancelCommand(app),
		newReportCommand(app), newServeCommand(app), newTrialsCommand(app), newShowCommand(app), newTryRuleCommand(app), newShellCommand(app),
		newRegradeCommand(app), newForkCommand(app), newWorkerCommand(app),
		newNoteCommand(app), newClaimCommand(app), newNotebookCommand(app),
		newImportCommand(app), newExportCommand(app),
		newTasksCommand(app), newRetrievalCommand(app), newLeaderboardCommand(app), newRetireCommand(app), newGCCommand(app),
	)
	return root
}

func version() string {
	build, _ := debug.ReadBuildInfo()
	return build.Main.Version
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
