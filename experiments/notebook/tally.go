package notebook

import (
	"slices"
	"time"
)

// ClusterRun is how the latest run was handed to a cluster.
type ClusterRun struct {
	Run      string        `json:"run"`
	Takeover time.Duration `json:"takeover_ns"` // how long a worker may be silent
	NoCheck  bool          `json:"no_check,omitempty"`
	Warnings []string      `json:"warnings,omitempty"` // from the worker that examined the tasks
	Refused  bool          `json:"refused,omitempty"`  // that worker halted the run before it began
}

// Warn adds the warnings that are new.
func (c *ClusterRun) Warn(warnings []string) {
	c.Warnings = slices.Compact(slices.Sorted(slices.Values(append(c.Warnings, warnings...))))
}

// OnCluster reports whether workers are running the experiment, or holding it paused.
func (s Status) OnCluster() bool { return s.Cluster != nil && s.State.Live() }

// IsRun reports whether this is the status of that run on a cluster.
func (s Status) IsRun(run string) bool { return s.Cluster != nil && s.Cluster.Run == run }

// Tally is what one worker's process has used in a run on a cluster. Only it writes the file.
type Tally struct {
	ID       string     `json:"id"`
	Worker   string     `json:"worker"`
	At       time.Time  `json:"at"`
	Spend    Spend      `json:"spend"`
	Seconds  float64    `json:"seconds"` // the experiment's running time, as far as this worker knows
	Underway []Underway `json:"underway"`
}

func (e *Experiment) talliesOf(run string) address { return e.dir.join("tallies", run) }

// SaveTally replaces a worker's tally.
func (e *Experiment) SaveTally(run string, tally Tally) error {
	return replace(e.talliesOf(run).join(tally.ID+".json"), tally)
}

// Tallies gives those of every worker that has taken part in a run.
func (e *Experiment) Tallies(run string) ([]Tally, error) {
	names, err := list(e.talliesOf(run))
	if err != nil {
		return nil, err
	}
	return readEach(e.talliesOf(run), names, read[Tally])
}

// Plus adds tallies to the status that their run began with.
func (s Status) Plus(tallies []Tally) Status {
	for _, tally := range tallies {
		s.Spend.Dollars += tally.Spend.Dollars
		s.Spend.Unknown = s.Spend.Unknown || tally.Spend.Unknown
		s.Seconds = max(s.Seconds, tally.Seconds)
	}
	return s
}

// AmendRun changes the status of a run on a cluster, and brings its time used up to
// date. It does nothing if a later run has begun, and never brings an ended run back
// to life: a worker that was cut off may come back with an old decision.
func (e *Experiment) AmendRun(run string, change func(*Status)) error {
	tallies, err := e.Tallies(run)
	if err != nil {
		return err
	}
	status, err := e.Status()
	if err != nil || !status.IsRun(run) {
		return err
	}
	hadEnded := !status.State.Live()
	status.Seconds = status.Plus(tallies).Seconds
	if change(&status); hadEnded && status.State.Live() {
		return nil
	}
	return e.SaveStatus(status)
}
