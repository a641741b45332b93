package notebook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// State says where an experiment stands.
type State string

// The states. Only Finished and OutOfBudget make a finished design.
const (
	Running     State = "running"
	Paused      State = "paused"
	Interrupted State = "interrupted"
	Cancelled   State = "cancelled"
	SmokeRun    State = "smoke_run" // stopped after the first block, as asked
	Halted      State = "halted"
	OutOfBudget State = "out_of_budget"
	Finished    State = "finished"
)

// Status is where an experiment stands.
type Status struct {
	Revision int     `json:"revision"`
	Run      string  `json:"run,omitempty"` // the id of the latest run
	State    State   `json:"state"`
	Cause    string  `json:"cause,omitempty"`
	Seconds  float64 `json:"seconds"` // running time over all runs, without pauses and downtime
	Imported bool    `json:"imported,omitempty"`
	Terms
	Cluster *ClusterRun `json:"cluster,omitempty"` // nil unless the latest run was on one

	// The rest is never read from the lab. It is counted from the records, or asked of Temporal.
	Spend    Spend      `json:"spend"`
	Planned  int        `json:"planned"`
	Scored   int        `json:"scored"`
	Invalid  int        `json:"invalid"`
	Underway []Underway `json:"underway"`
	Evidence []Evidence `json:"evidence,omitempty"` // by arm, in a sequential design
}

// Terms are the settings and findings that the latest run began with.
type Terms struct {
	Smoke    bool     `json:"smoke,omitempty"`    // it stops after the first block
	Unproven []string `json:"unproven,omitempty"` // the tasks whose solution has not been seen to pass
}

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

// Underway is a trial that is being worked on.
type Underway struct {
	Trial      string `json:"trial"`
	Ticket     int    `json:"ticket"`
	Turns      int    `json:"turns"`
	Worker     string `json:"worker,omitempty"`     // on a cluster
	Label      string `json:"label,omitempty"`      // that its arm asks of a worker
	Waiting    string `json:"waiting,omitempty"`    // why the model server is not answering
	Suspending bool   `json:"suspending,omitempty"` // it has heard of a pause, and sends no request while that lasts
}

// Evidence is where one arm's sequential test stands.
type Evidence struct {
	Arm      string  `json:"arm"`
	State    string  `json:"state"` // continue, better, worse, not_better, cheaper, not_cheaper or beaten
	Blocks   int     `json:"blocks"`
	Evidence float64 `json:"evidence"`
	Goal     float64 `json:"goal"` // the evidence at which the arm is better
}

// Live reports whether a run is working on the experiment, or holding it paused.
func (s State) Live() bool { return s == Running || s == Paused }

// OnCluster reports whether workers are running the experiment, or holding it paused.
func (s Status) OnCluster() bool { return s.Cluster != nil && s.State.Live() }

// Status gives the stored status. A run that died without saying so reads as interrupted.
func (e *Experiment) Status() (Status, error) {
	if e.Imported() {
		return e.importedStatus()
	}
	status, _, err := e.Lab.statusLog(e.Name()).latest()
	if err != nil {
		return status, err
	}
	locked, err := e.Lab.locked(e.Name())
	if err != nil {
		return status, err
	}
	if left := e.Plan.Regrade; left != nil && status.Revision != e.Plan.Revision {
		status.Revision, status.Run, status.State, status.Cause, status.Unproven = e.Plan.Revision, "", left.State, left.Cause, left.Unproven
	}
	if status.Revision != e.Plan.Revision || status.State.Live() && !locked && !status.OnCluster() {
		status.State, status.Cause = Interrupted, ""
	}
	return status, nil
}

// SaveStatus begins a run, or stores that none is needed. The caller holds the experiment's lock.
func (e *Experiment) SaveStatus(status Status) error {
	status.Revision = e.Plan.Revision
	return e.Lab.statusLog(e.Name()).change(func(stored *Status) error {
		if stored.OnCluster() { // the lock is local, so another machine may have started a run
			return alreadyRunning(e.Name())
		}
		*stored = status
		return nil
	})
}

// AmendRun changes the status of a run. A worker that was cut off may come back with an old decision, so it
// does nothing if a later run has begun, if the run was cancelled, or if the change would revive a run that has ended.
func (e *Experiment) AmendRun(run string, change func(*Status)) error {
	return e.Lab.statusLog(e.Name()).change(func(status *Status) error {
		was := status.State
		if status.Run != run || was == Cancelled {
			return errNoChange
		}
		if change(status); !was.Live() && status.State.Live() {
			return errNoChange
		}
		return nil
	})
}

// SaveSeconds stores the running time so far, so that it outlives a crash.
func (e *Experiment) SaveSeconds(run string, seconds float64) error {
	return store.Replace(e.Lab.ctx, e.Lab.statusLog(e.Name()).secondsOf(run), seconds)
}

// CountRestart notes that a run takes a ticket up again with so many turns kept, and gives how often it has done so.
func (s *Slot) CountRestart(run string, ticket, turnsKept int) (int, error) {
	restarts := store.Series[time.Time]{Prefix: s.experiment.dir.Join(store.RestartsDir, run, fmt.Sprintf("%s.%d.%d-", s.Key, ticket, turnsKept))}
	earlier, err := restarts.All(s.ctx())
	if err != nil {
		return 0, err
	}
	return len(earlier) + 1, store.WriteFirst(s.ctx(), restarts.Path(len(earlier)+1), time.Now().UTC())
}

func alreadyRunning(name string) error {
	return badinput.Errorf("%s is already running; watch it with `nightlab status %[1]s`, or stop it with `nightlab cancel %[1]s`", name)
}

// statusLog holds an experiment's statuses as numbered files. Each number can be
// created only once, so no writer can overwrite a status that it has not seen.
type statusLog struct {
	ctx        context.Context
	experiment store.Path
}

func (l *Lab) statusLog(name string) statusLog { return statusLog{l.ctx, l.experimentDir(name)} }

const statusName = "%06d.json"

func (s statusLog) path(number int) store.Path {
	return s.experiment.Join("status", fmt.Sprintf(statusName, number))
}

func (s statusLog) secondsOf(run string) store.Path { return s.experiment.Join("seconds", run+".json") }

func (s statusLog) latest() (status Status, number int, err error) {
	names, err := s.experiment.Join("status").List(s.ctx)
	switch {
	case err != nil:
		return status, 0, err
	case len(names) == 0:
		status, err = s.ofFormat1()
	default:
		if _, err := fmt.Sscanf(names[len(names)-1], statusName, &number); err != nil {
			return status, 0, store.Damaged(s.experiment.Join("status", names[len(names)-1]).String(), err)
		}
		status, _, err = store.Read[Status](s.ctx, s.path(number))
	}
	if err != nil || status.Run == "" {
		return status, number, err
	}
	seconds, _, err := store.Read[float64](s.ctx, s.secondsOf(status.Run))
	status.Seconds = max(status.Seconds, seconds)
	return status, number, err
}

// ofFormat1 reads the one status file of that format. Its workers each kept the running time in a file of their own.
func (s statusLog) ofFormat1() (Status, error) {
	status, _, err := store.Read[Status](s.ctx, s.experiment.Join("status.json"))
	if status.Underway, status.Evidence = nil, nil; err != nil || status.Cluster == nil {
		return status, err
	}
	status.Run = status.Cluster.Run
	dir := s.experiment.Join(store.TalliesDir, status.Run)
	names, err := dir.List(s.ctx)
	if err != nil {
		return status, err
	}
	tallies, err := store.ReadEach[struct{ Seconds float64 }](s.ctx, dir, names)
	for _, tally := range tallies {
		status.Seconds = max(status.Seconds, tally.Seconds)
	}
	return status, err
}

// errNoChange, from the edit given to statusLog.change, leaves the status as it is.
var errNoChange = errors.New("no change")

// change adds an edited copy of the latest status. If another writer comes between, it edits theirs.
func (s statusLog) change(edit func(*Status) error) error {
	for {
		status, number, err := s.latest()
		if err == nil {
			err = edit(&status)
		}
		if err == nil {
			err = store.WriteOnce(s.ctx, s.path(number+1), status)
		}
		if !errors.Is(err, fs.ErrExist) {
			return store.Ignore(errNoChange, err)
		}
	}
}

func (l *Lab) lockPath(name string) string { return l.Local("locks", name) }

// Lock makes this process the only one that runs the experiment.
func (l *Lab) Lock(ctx context.Context, name string) (io.Closer, error) {
	l = l.WithContext(ctx)
	if err := l.Hold(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(l.lockPath(name)), store.FolderMode); err != nil {
		return nil, err
	}
	lock := flock.New(l.lockPath(name))
	// Readers hold the lock for an instant to see whether a run is alive.
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	_, err := lock.TryLockContext(ctx, 10*time.Millisecond)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, alreadyRunning(name)
	}
	if err == nil {
		err = l.markInterrupted(name)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// markInterrupted corrects the status of a run that died. Otherwise the lock's new holder would make that run look alive.
func (l *Lab) markInterrupted(name string) error {
	return l.statusLog(name).change(func(status *Status) error {
		switch {
		case status.OnCluster(): // a run on a cluster needs no local process
			return alreadyRunning(name)
		case !status.State.Live():
			return errNoChange
		}
		status.State = Interrupted
		return nil
	})
}

func (l *Lab) locked(name string) (bool, error) {
	lock := flock.New(l.lockPath(name), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free, errors.Join(err, lock.Close())
}
