// Package machine joins a workspace and a sandbox into the place where an
// agent works or checks run.
package machine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sync/singleflight"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// Host makes the machines of one experiment. It is safe for concurrent use.
type Host struct {
	// Floor is held for reading by everything that runs commands, and for
	// writing by a check that needs the worker to itself. The hosts of one worker share it.
	Floor *sync.RWMutex

	lab        *notebook.Lab
	experiment string
	say        func(string)
	local      sandbox.Backend // for tasks that need no container; nil if all get one
	engine     func() (*docker.Engine, error)
	settings   experiments.Sandbox
	project    experiments.Project
	pool       *workspace.Pool
	root       string // holds this boot's machines
	scratch    string // this process's throwaway machines, under root
	preparing  singleflight.Group
	missing    sync.Map // what Missing found, by the digest of its question

	keepsEverySnapshot bool
}

// NewHost chooses each task's sandbox, and calls Sweep. It tells say of warnings and long waits.
func NewHost(lab *notebook.Lab, experiment experiments.Experiment, say func(string)) (*Host, error) {
	boot, err := bootID()
	if err != nil {
		return nil, err
	}
	h := &Host{
		Floor:      new(sync.RWMutex),
		lab:        lab,
		experiment: experiment.Name,
		say:        say,
		settings:   experiment.Sandbox,
		project:    experiment.Project(),
		root:       lab.Local("boots", boot),
		scratch:    filepath.Join("scratch", strconv.Itoa(os.Getpid())),

		keepsEverySnapshot: experiment.Snapshots == experiments.EveryEdit,
	}
	experiment.AddSecrets()
	h.engine = sync.OnceValues(h.connect)
	if err := h.chooseSandboxes(experiment); err != nil {
		return nil, err
	}
	h.pool = workspace.NewPool(lab.Files, lab.Local("cache"), h.local != nil && h.local.Overlays())
	return h, errors.Join(Sweep(lab), os.MkdirAll(h.root, 0o700))
}

// Sweep removes what no one can use again: the scratch and throwaway machines of dead
// processes, and all machines of earlier boots, whose files may not have reached the disk.
func Sweep(lab *notebook.Lab) error {
	boot, err := bootID()
	if err != nil {
		return err
	}
	removeAbandoned(lab.Dir, lab.Files.ScratchDir(), os.TempDir())
	return errors.Join(
		removeUnless(lab.Local("boots"), func(name string) bool { return name == boot }),
		removeUnless(lab.Local("boots", boot, "scratch"), process.IsLive),
	)
}

// removeAbandoned reports nothing, since the temporary folder may hold what is another user's.
func removeAbandoned(dirs ...string) {
	for _, dir := range dirs {
		paths, _ := process.Abandoned(dir)
		for _, path := range paths {
			_ = filetree.RemoveAll(path)
		}
	}
}

func removeUnless(dir string, keep func(name string) bool) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !keep(entry.Name()) {
			err = errors.Join(err, workspace.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// Clear removes the files of every machine whose name lies in folder.
func (h *Host) Clear(folder string) error {
	return workspace.RemoveAll(filepath.Join(h.root, folder))
}

// Clear is Host.Clear for a process that has no Host yet.
func Clear(lab *notebook.Lab, folder string) error {
	boot, err := bootID()
	if err != nil {
		return err
	}
	return workspace.RemoveAll(lab.Local("boots", boot, folder))
}

// Below this much free space, a failure says more about the disk than the agent.
const (
	lowDisk   = 32 << 20
	lowInodes = 256
)

// ErrDiskFull means that a command may have lost a write.
var ErrDiskFull = errors.New("the disk that holds the lab is full")

// DiskFull is an error when the disk that holds the machines has no room left.
func (h *Host) DiskFull() error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(h.root, &disk); err != nil {
		return err
	}
	if disk.Bavail*uint64(disk.Bsize) < lowDisk || disk.Files > 0 && disk.Ffree < lowInodes { // some file systems count no inodes
		return ErrDiskFull
	}
	return nil
}

// Lab is where the host keeps what it makes.
func (h *Host) Lab() *notebook.Lab { return h.lab }
