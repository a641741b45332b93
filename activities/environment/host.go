// Package environment joins a workspace to a sandbox, for an agent to work in or for checks to run in.
package environment

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// Host makes the environments of one experiment. It is safe for concurrent use.
type Host struct {
	// Exclusive is held for reading by everything that runs commands (see Share), and for
	// writing by a check that needs the worker to itself (see Exclude). The hosts of one worker share it.
	Exclusive *sync.RWMutex

	lab        *notebook.Lab
	experiment string
	say        func(string)
	local      sandbox.Backend // for tasks that need no container; nil if all get one
	engine     func() (*docker.Engine, error)
	settings   experiments.Sandbox
	project    experiments.Project
	pool       *workspace.Pool
	root       string // holds this boot's environments
	scratch    string // holds this process's throwaway environments, under root
	preparing  singleflight.Group
	missing    sync.Map // caches Missing, by the digest of the container and the programs

	keepsEverySnapshot bool
}

// NewHost chooses each task's sandbox, and calls Sweep. It calls say with warnings and before long waits.
func NewHost(lab *notebook.Lab, experiment experiments.Experiment, say func(string)) (*Host, error) {
	root, err := bootDir(lab)
	if err != nil {
		return nil, err
	}
	h := &Host{
		Exclusive:  new(sync.RWMutex),
		lab:        lab,
		experiment: experiment.Name,
		say:        say,
		settings:   experiment.Sandbox,
		project:    experiment.Project(),
		root:       root,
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

// bootDir holds the environments made since the machine last booted.
func bootDir(lab *notebook.Lab) (string, error) {
	boot, err := bootID()
	return lab.Local("boots", boot), err
}

// Lab is where the host keeps what it makes.
func (h *Host) Lab() *notebook.Lab { return h.lab }
