package trial

import (
	"cmp"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// StatusOf gives a live run's own status, and otherwise counts from the records.
func StatusOf(experiment *notebook.Experiment) (notebook.Status, error) {
	stored, err := experiment.Status()
	if err == nil && stored.OnCluster() {
		status, _, err := Survey(experiment)
		return status, err
	}
	if err != nil || stored.State.Live() || stored.Imported {
		return stored, err
	}
	ledger, err := OpenLedger(experiment)
	if err != nil {
		return stored, err
	}
	ledger.status.Revision, ledger.status.State, ledger.status.Cause = experiment.Plan.Revision, stored.State, stored.Cause
	return ledger.Status(), nil
}

// Survey adds up a run on a cluster from its workers' tallies, and gives the trials recorded so far.
func Survey(experiment *notebook.Experiment) (notebook.Status, []notebook.Trial, error) {
	stored, err := experiment.Status()
	if err != nil || stored.Cluster == nil {
		return stored, nil, err
	}
	tallies, err := experiment.Tallies(stored.Cluster.Run)
	if err != nil {
		return stored, nil, err
	}
	trials, err := experiment.Trials()
	if err != nil {
		return stored, nil, err
	}
	ledger := newLedger(experiment, stored.Plus(tallies))
	ledger.countAll(trials)
	// Of a trial that has changed hands, the later tally is right.
	slices.SortFunc(tallies, func(a, b notebook.Tally) int { return cmp.Compare(a.At.UnixNano(), b.At.UnixNano()) })
	for _, tally := range tallies {
		for _, one := range tally.Underway {
			if !ledger.results[one.Trial] && stored.State.Live() && time.Since(tally.At) < stored.Cluster.Takeover {
				one.Worker, ledger.underway[one.Trial] = tally.Worker, &one
			}
		}
	}
	return ledger.Status(), trials, nil
}
