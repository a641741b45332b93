package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/activities/sandbox/limits"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostlist"
)

// Machine is a workspace and, between Start and Stop, a sandbox on it.
type Machine struct {
	*workspace.Workspace
	host   *Host
	dir    string
	box    sandbox.Sandbox
	outlet *outlet

	name      string
	env       []string // the stage's, with the host's values
	container tasks.Container
	adopts    bool  // takes its first files from the image
	unsaved   error // why the files lack what a container did
	restUntil time.Time

	origin     workspace.Origin
	access     Access
	passedOver []string // the commands that failed in the latest boot
}

// Create lays out a snapshot under name, a relative path that nothing else is using.
func (h *Host) Create(name string, origin workspace.Origin, at filetree.ID) (*Machine, error) {
	files, err := h.pool.Create(filepath.Join(h.root, name, "disk"), origin, at)
	if err != nil {
		return nil, fmt.Errorf("creating a workspace: %w", err)
	}
	return h.machineOn(files, name, origin), nil
}

// Reopen picks up the files left under name on this boot. If there are none,
// the error is fs.ErrNotExist.
func (h *Host) Reopen(name string, origin workspace.Origin) (*Machine, error) {
	files, err := h.pool.Reopen(filepath.Join(h.root, name, "disk"), origin)
	if err != nil {
		return nil, err
	}
	return h.machineOn(files, name, origin), nil
}

func (h *Host) machineOn(files *workspace.Workspace, name string, origin workspace.Origin) *Machine {
	return &Machine{Workspace: files, host: h, name: name, dir: filepath.Join(h.root, name), container: origin.Container, origin: origin}
}

// Access is what a sandbox gets beyond its own files.
type Access struct {
	Checks   filetree.ID
	Network  bool
	User     string            // replaces the container's
	Programs map[string]string // as in sandbox.Spec

	Hosts   hostlist.List // reached through a proxy
	Mirrors bool          // as in sandbox.Spec
	// OnRefusal is told of each distinct refusal. Its error ends the next command.
	OnRefusal func(notebook.Refusal) error
	ReadOnly  []string // host folders, besides the experiment's
}

// Start starts the sandbox.
func (m *Machine) Start(ctx context.Context, access Access) (err error) {
	spec := sandbox.Spec{
		Disk:         m.Disk(),
		ReadOnly:     slices.Concat(m.host.settings.ReadOnly, access.ReadOnly),
		Hidden:       slices.Concat([]string{m.host.lab.Dir}, m.host.settings.Hidden, m.host.project.Private),
		Project:      m.host.project.Folders,
		Network:      access.Network,
		Programs:     access.Programs,
		Certificates: len(access.Hosts) > 0,
		Mirrors:      access.Mirrors,
		Workdir:      m.origin.Stage.Workdir,
		Limits:       limits.Limits(m.host.settings.Limits),
	}
	m.access, m.container.User = access, cmp.Or(access.User, m.container.User)
	if m.env, err = resolve(m.origin.Stage.Env); err != nil {
		return err
	}
	if spec.Writable, err = m.emptyRoots(); err != nil {
		return err
	}
	if access.Checks != "" {
		spec.Checks = filepath.Join(m.dir, "checks")
		if err := workspace.RemoveAll(spec.Checks); err != nil {
			return err
		}
		if err := m.host.lab.Files.Extract(access.Checks, spec.Checks); err != nil {
			return err
		}
	}
	backend, err := m.backend(ctx)
	if err != nil {
		return err
	}
	if m.box, err = backend.Start(ctx, spec); err != nil {
		return fmt.Errorf("starting a sandbox: %w", err)
	}
	if backend.Kind() == "none" {
		access.Hosts = nil // it has the host's network already
	}
	if err := m.openOutlet(ctx, access); err != nil {
		return errors.Join(err, m.Stop())
	}
	return nil
}

// emptyRoots makes the folders for what a task places outside the workspace. No snapshot holds them.
func (m *Machine) emptyRoots() (map[string]string, error) {
	roots := map[string]string{}
	err := workspace.RemoveAll(filepath.Join(m.dir, "roots"))
	for _, root := range m.origin.Stage.Roots {
		roots[root] = filepath.Join(m.dir, "roots", root)
		err = errors.Join(err, os.MkdirAll(roots[root], 0o755))
	}
	return roots, err
}

// Run runs a command in the started sandbox. If it fails, its output ends with
// the hosts refused meanwhile, since few clients pass on a proxy's reason.
// On a full disk it gives an error, since even a command that succeeds may have lost a write.
func (m *Machine) Run(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	command.Env = slices.Concat(m.outlet.env, m.env, command.Env)
	result, err := m.box.Run(ctx, command)
	refusals, keepErr := m.outlet.explain()
	if result.ExitCode != 0 {
		result.Output += refusals
	}
	return result, errors.Join(err, keepErr, m.host.DiskFull())
}

// Notices tells of the background processes that were stopped for passing a limit, as sandbox.Limited does.
func (m *Machine) Notices() string {
	if box, ok := m.box.(sandbox.Limited); ok {
		return box.Notices()
	}
	return ""
}

// Listen opens a port on the started sandbox's loopback, until it stops.
func (m *Machine) Listen(ctx context.Context, port int) (net.Listener, error) {
	return m.box.Listen(ctx, port)
}

// ProgramDir says where commands find one of Access.Programs.
func (m *Machine) ProgramDir(name string) string { return m.box.ProgramDir(name) }

// GiveWay lets a waiting exclusive check run, with this machine's processes
// paused meanwhile. The caller holds the host's Floor for reading.
func (m *Machine) GiveWay() error {
	floor := m.host.Floor
	if floor.TryRLock() {
		floor.RUnlock()
		return nil
	}
	return m.box.WhilePaused(func() error {
		floor.RUnlock()
		floor.RLock()
		return nil
	})
}

// Stop ends every process. The files stay.
func (m *Machine) Stop() error {
	if m.box == nil {
		return nil
	}
	box := m.box
	m.box = nil
	if container, ok := box.(*docker.Sandbox); ok {
		return m.leave(container)
	}
	return box.Close()
}

// Discard stops the machine and removes its files. It reports nothing, since a
// fault in cleaning up must not change a result; Host.Clear takes what is left.
func (m *Machine) Discard() {
	if m.box != nil {
		_, m.box = m.box.Close(), nil
	}
	m.releaseDrafts()
	_ = workspace.RemoveAll(m.dir)
}
