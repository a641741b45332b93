package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/activities/armdocs"
	"github.com/nightlab-dev/nightlab/activities/gateway"
	search "github.com/nightlab-dev/nightlab/activities/retrieval"
	"github.com/nightlab-dev/nightlab/analysis/results/retrieval"
	"github.com/nightlab-dev/nightlab/experiments/notebook/pooling"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

func newRetrievalCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "retrieval FILE",
		Short: "Measure how well an arm's search finds the docs that tasks name as relevant",
		Long: "Give recall@k and MRR for lexical, dense and hybrid search, and each task's rank beside its pass-rate label.\n" +
			"It runs no trial, and calls no model but the one for embeddings.",
		Example: "  nightlab retrieval experiment.yaml\n  nightlab retrieval experiment.yaml --arm with-docs -k 10 --format csv",
		Args:    arguments(1, 1),
	}
	arm := command.Flags().String("arm", "", "the arm to measure (default: the first that searches docs)")
	k := command.Flags().IntP("k", "k", 0, "how many passages count, in place of the arm's k")
	format := addFormatFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if command.Flags().Changed("k") && (*k < 1 || *k > search.MaxResults) {
			return badinput.Errorf("-k is %d; give a number from 1 to %d", *k, search.MaxResults)
		}
		result, err := app.retrieval(command.Context(), args[0], *arm, *k)
		if err != nil {
			return err
		}
		return result.Write(app.stdout, format.Format)
	}
	return command
}

func (a *app) retrieval(ctx context.Context, path, name string, k int) (result retrieval.Result, err error) {
	lab, file, err := a.load(ctx, path)
	if err != nil {
		return result, err
	}
	arm, err := armdocs.Choose(file.Experiment, name)
	if err != nil {
		return result, err
	}
	host, err := a.host(lab, file.Experiment)
	if err != nil {
		return result, err
	}
	tickets, err := armdocs.New(host, gateway.New(a.logger()), file.Sandbox).Rank(ctx, file, arm)
	if err != nil {
		return result, err
	}
	all, err := lab.All()
	return retrieval.Build(file.Experiment, arm, k, tickets, pooling.HistoryOf(all)), err
}
