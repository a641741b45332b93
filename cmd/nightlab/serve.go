package main

import (
	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/activities/trialdetail"
	"github.com/nightlab-dev/nightlab/analysis/web"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func newServeCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "serve",
		Short:   "Show the whole lab in a browser, live",
		Example: "  nightlab serve\n  nightlab serve --addr 127.0.0.1:8080",
		Args:    arguments(0, 0),
	}
	address := command.Flags().String("addr", "127.0.0.1:7474", "HOST:PORT to listen at")
	command.RunE = func(command *cobra.Command, _ []string) error {
		lab, err := notebook.Open(command.Context(), app.labDir)
		if err != nil {
			return err
		}
		site := siteOf(lab)
		site.Status = app.liveStatus
		return site.Serve(command.Context(), *address, func(url string) error {
			app.say("serving %s until Ctrl-C, at:", lab.Location)
			return app.print("%s", url)
		})
	}
	return command
}

func siteOf(lab *notebook.Lab) web.Site { return web.Site{Lab: lab, ReadTrial: trialdetail.WithGrades} }
