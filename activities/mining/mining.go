// Package mining walks a repository's history, and keeps the commits that it can prove to be fair tasks.
package mining

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/draft"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// The folders that tasks go to, beside the experiment file.
const (
	TasksFolder  = "tasks"
	ToEditFolder = "to-edit"
	workFolder   = ".mining" // for tasks that are being proved
)

// Options say what to mine, and where to.
type Options struct {
	Repository string // a folder in it
	Dir        string
	Tasks      int // how many of the newest good commits, or chains, Dir should hold
	Tickets    int
	Since      string
	Image      string
	Model      string   // for a new experiment file, as YAML
	Setup      []string // run after the usual setup
	TestTime   time.Duration
	// OnlyChangedTests leaves out the tests in files that a commit does not change.
	OnlyChangedTests bool
	Jobs             int
	Writer           *Writer // nil if tickets come from the commits' messages
}

// Miner mines one repository into one folder.
type Miner struct {
	Options
	Lab *notebook.Lab
	// OnOutcome is told of each commit or chain that was tried, newest first.
	OnOutcome func(Outcome)
	// OnEstimate is told how many tasks this run will probably add.
	OnEstimate func(tasks int)

	repository draft.Repository
	log        *log

	hostOnce  sync.Mutex
	host      *environment.Host
	installs  sync.Map    // the *dropped of each set of dependencies that failed, by its digest
	slowSuite atomic.Bool // the other tests ran out of time once, and are left out from then on
}

// Summary says what a run did.
type Summary struct {
	Added, ToEdit, Dropped int // by this run
	Total                  int // in the folder now
	Commits                int // that were looked at
	Exhausted              bool
}

// Run mines until the folder has enough tasks, or the history ends. What it finished is kept even if it fails.
func (m *Miner) Run(ctx context.Context, history []string) (summary Summary, err error) {
	work := filepath.Join(m.Dir, workFolder)
	lock := flock.New(filepath.Join(m.Dir, LogFile), flock.SetPermissions(0o644))
	if locked, err := lock.TryLock(); err != nil || !locked {
		return summary, errors.Join(err, badinput.Errorf("another `nightlab mine` is writing to %s; wait for it, or name another folder", m.Dir))
	}
	defer func() { err = errors.Join(err, os.RemoveAll(work), lock.Close()) }()
	if err := os.RemoveAll(work); err != nil {
		return summary, err
	}
	if m.log, err = readLog(m.Dir); err != nil {
		return summary, err
	}
	w := &walk{Miner: m, history: history}
	err = w.run(ctx)
	w.summary.Total = len(taskNamesIn(filepath.Join(m.Dir, TasksFolder)))
	return w.summary, err
}

// Begin refuses a repository that cannot be mined, writes the experiment, and lists the commits to walk.
func (m *Miner) Begin(ctx context.Context, warn func(string)) (history []string, err error) {
	if m.repository, err = draft.RepositoryAround(m.Repository); err != nil {
		return nil, err
	}
	tip, err := m.repository.Resolve(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	since := ""
	if m.Since != "" {
		if since, err = m.repository.Resolve(ctx, m.Since); err != nil {
			return nil, err
		}
	}
	shallow, err := m.repository.IsShallow(ctx)
	if err != nil {
		return nil, err
	}
	if shallow && since == "" {
		return nil, badinput.Errorf("%s is a shallow clone, which lacks the history to mine; run `git fetch --unshallow` in it", m.repository.Root)
	}
	commands, err := m.repository.TestCommands(ctx, tip)
	if err != nil {
		return nil, err
	}
	if history, err = m.repository.History(ctx, tip, since); err != nil {
		return nil, err
	}
	warning, err := m.repository.WriteExperiment(ctx, m.Dir, tip, m.Model, commands)
	if err != nil {
		return nil, badinput.Errorf("%w; name a folder that you can write to", err)
	}
	if warning != "" {
		warn(warning)
	}
	return history, nil
}

// hostFor returns the one host that all proofs share, so that they share installs too.
func (m *Miner) hostFor(experiment experiments.Experiment) (_ *environment.Host, err error) {
	m.hostOnce.Lock()
	defer m.hostOnce.Unlock()
	if m.host == nil {
		m.host, err = environment.NewHost(m.Lab, experiment, func(string) {})
	}
	return m.host, err
}

// Status says what became of a commit.
type Status string

// The statuses.
const (
	Kept    Status = "kept"
	ToEdit  Status = "to-edit" // proved, but its ticket is too thin
	Dropped Status = "dropped"
)

// Outcome is what became of a commit, or of a chain.
type Outcome struct {
	Status Status
	Name   string // of its task
	Detail string
}

// dropped is why a commit makes no task.
type dropped struct {
	why    string
	output string
	cause  cause
}

// cause says what a drop may tell about other commits.
type cause int

const (
	ownFault    cause = iota
	unready           // something that its tests need failed, and may work on another day
	testsBroken       // the tests fail on the commit itself, which may be this machine's fault
)

func (d *dropped) Error() string { return d.why }

func drop(format string, args ...any) error { return &dropped{why: fmt.Sprintf(format, args...)} }
