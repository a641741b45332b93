package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/worker"
)

const mostSlots = 1000

func newWorkerCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "worker",
		Short: "Join a cluster, and work the trials of a lab in a bucket until told to stop",
		Example: "  nightlab worker --temporal temporal.example:7233 --lab s3://my-bucket/lab\n" +
			"  nightlab worker --temporal temporal.example:7233 --lab s3://my-bucket/lab --slots 1 --label gpu --listen 127.0.0.1:9464",
		Args: arguments(0, 0),
	}
	var config worker.Config
	flags := command.Flags()
	dir := flags.String("dir", "", "the folder for this worker's workspaces and caches (default one in your cache folder)")
	labels := flags.StringSlice("label", nil, "also take the trials of arms with this label; repeat it for more")
	flags.IntVar(&config.Slots, "slots", 4, "trials at once")
	flags.StringVar(&config.Name, "name", "", "the worker's name in logs, status and Temporal (default HOST-PID)")
	flags.StringVar(&config.Listen, "listen", "", "HOST:PORT to serve /metrics and /healthz on")
	flags.DurationVar(&config.Drain, "drain", time.Minute, "after SIGTERM, how long a trial's turn may go on before it is interrupted")
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		switch {
		case !bucket.IsURL(app.labDir):
			return badinput.Errorf("workers share their lab through a bucket; name it with --lab s3://BUCKET/PREFIX. `nightlab run` works a lab in a folder by itself")
		case config.Slots < 1 || config.Slots > mostSlots:
			return badinput.Errorf("--slots is %d; give 1 to %d", config.Slots, mostSlots)
		case config.Drain < 0:
			return badinput.Errorf("--drain is %s; give 0 or more", config.Drain)
		}
		if config.Labels, err = parseLabels(*labels); err != nil {
			return err
		}
		host, err := os.Hostname()
		if err != nil {
			return err
		}
		if *dir == "" { // not that of other commands, since a worker empties its caches
			caches, err := os.UserCacheDir()
			if err != nil {
				return badinput.Errorf("a worker needs a folder (%w); name one with --dir", err)
			}
			*dir = filepath.Join(caches, "nightlab", "worker")
		}
		if config.Lab, err = notebook.CreateIn(command.Context(), app.labDir, *dir); err != nil {
			return err
		}
		config.Temporal, config.Name = app.temporal, cmp.Or(config.Name, fmt.Sprintf("%s-%d", host, os.Getpid()))
		encoding := zap.NewProductionEncoderConfig()
		encoding.EncodeTime = zapcore.RFC3339NanoTimeEncoder
		config.Log = app.loggerWith(zapcore.NewJSONEncoder(encoding)).With(zap.String("worker", config.Name))
		zap.ReplaceGlobals(config.Log)
		return worker.Serve(command.Context(), config)
	}
	return command
}

func parseLabels(written []string) (labels []string, err error) {
	for _, text := range written {
		label, err := experiments.ParseLabel(text)
		if err != nil {
			return nil, badinput.Errorf("--label: %w", err)
		}
		labels = append(labels, label)
	}
	slices.Sort(labels)
	return slices.Compact(labels), nil
}
