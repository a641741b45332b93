package notebook

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// Status is where an experiment stands. It is the one stored file that changes.
type Status struct {
	Revision int     `json:"revision"`
	State    State   `json:"state"`
	Cause    string  `json:"cause,omitempty"`
	Seconds  float64 `json:"seconds"` // running time over all runs, without pauses and downtime
	Imported bool    `json:"imported,omitempty"`
	Terms
	Cluster *ClusterRun `json:"cluster,omitempty"` // nil unless the latest run was on one

	// The rest is for display, and is current only while a run holds the lock.
	// On a cluster, Spend is what the run began with.
	Spend    Spend      `json:"spend"`
	Planned  int        `json:"planned"`
	Scored   int        `json:"scored"`
	Invalid  int        `json:"invalid"`
	Underway []Underway `json:"underway"`
	Evidence []Evidence `json:"evidence,omitempty"` // by arm, in a sequential design
}

// Terms are what the latest run began with.
type Terms struct {
	Smoke    bool     `json:"smoke,omitempty"`    // it stops after the first block
	Unproven []string `json:"unproven,omitempty"` // the tasks whose solution has not been seen to pass
}

// Underway is a trial that is being worked on.
type Underway struct {
	Trial   string `json:"trial"`
	Ticket  int    `json:"ticket"`
	Turns   int    `json:"turns"`
	Worker  string `json:"worker,omitempty"`  // on a cluster
	Label   string `json:"label,omitempty"`   // that its arm asks of a worker
	Waiting string `json:"waiting,omitempty"` // why the model server is not answering
}

// Evidence is where one arm's sequential test stands.
type Evidence struct {
	Arm      string  `json:"arm"`
	State    string  `json:"state"` // continue, better, worse or not_better
	Blocks   int     `json:"blocks"`
	Evidence float64 `json:"evidence"`
	Goal     float64 `json:"goal"` // the evidence at which the arm is better
}

// Live reports whether a run is working on the experiment, or holding it paused.
func (s State) Live() bool { return s == Running || s == Paused }

func (l *Lab) statusPath(name string) address { return l.experimentDir(name).join("status.json") }

// SaveStatus replaces the stored status.
func (e *Experiment) SaveStatus(status Status) error {
	status.Revision = e.Plan.Revision
	return replace(e.Lab.statusPath(e.Name()), status)
}

// Status gives the stored status. A run that died without saying so reads as interrupted.
func (e *Experiment) Status() (Status, error) {
	if e.Imported() {
		return e.importedStatus()
	}
	status, _, err := read[Status](e.Lab.statusPath(e.Name()))
	if err != nil {
		return status, err
	}
	locked, err := e.Lab.locked(e.Name())
	if err != nil {
		return status, err
	}
	if left := e.Plan.Regrade; left != nil && status.Revision != e.Plan.Revision {
		status.Revision, status.State, status.Cause, status.Unproven, status.Underway = e.Plan.Revision, left.State, left.Cause, left.Unproven, nil
	}
	if status.Revision != e.Plan.Revision || status.State.Live() && !locked && !status.OnCluster() {
		status.State, status.Cause, status.Underway = Interrupted, "", nil
	}
	return status, nil
}

func (l *Lab) lockPath(name string) string { return l.Local("locks", name) }

// Lock makes this process the only one that runs the experiment.
func (l *Lab) Lock(ctx context.Context, name string) (io.Closer, error) {
	if err := l.Hold(); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(l.lockPath(name)), folderMode); err != nil {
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

func alreadyRunning(name string) error {
	return badinput.Errorf("%s is already running; watch it with `nightlab status %[1]s`, or stop it with `nightlab cancel %[1]s`", name)
}

// markInterrupted corrects the status of a run that died. Else the lock's new
// holder would make that run look alive, at an address where nothing listens.
func (l *Lab) markInterrupted(name string) error {
	status, _, err := read[Status](l.statusPath(name))
	if err != nil || !status.State.Live() {
		return err
	}
	if status.OnCluster() { // it needs no process here to be alive
		return alreadyRunning(name)
	}
	status.State, status.Underway = Interrupted, nil
	return replace(l.statusPath(name), status)
}

func (l *Lab) locked(name string) (bool, error) {
	lock := flock.New(l.lockPath(name), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free, errors.Join(err, lock.Close())
}
