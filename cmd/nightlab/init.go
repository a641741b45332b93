package main

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/examples"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

func newInitCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:     "init [DIR]",
		Short:   "Write a commented experiment and tasks that run as they are",
		Example: "  nightlab init try",
		Args:    arguments(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := append(args, ".")[0]
			if err := writeStarter(dir); err != nil {
				return err
			}
			return app.print("Wrote an experiment with a scripted model. Try it:\n  nightlab run %s", filepath.Join(dir, "experiment.yaml"))
		},
	}
}

// writeStarter writes nothing unless it can write everything.
func writeStarter(dir string) error {
	starter, err := fs.Sub(examples.Demo, "demo")
	if err != nil {
		return err
	}
	entries, err := fs.ReadDir(starter, ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if _, err := os.Lstat(path); err == nil {
			return badinput.Errorf("%s exists already; name another folder, as in `nightlab init evals`", path)
		}
	}
	return os.CopyFS(dir, starter)
}
