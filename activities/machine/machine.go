package machine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Machine is a workspace and, between Start and Stop, a sandbox on it.
type Machine struct {
	*workspace.Workspace
	host *Host
	dir  string
	box  sandbox.Sandbox
}

// Create lays out a snapshot under name, a relative path that nothing else is using.
func (h *Host) Create(name string, origin workspace.Origin, at filetree.ID) (*Machine, error) {
	dir := filepath.Join(h.root, name)
	files, err := h.pool.Create(filepath.Join(dir, "disk"), origin, at)
	if err != nil {
		return nil, fmt.Errorf("creating a workspace: %w", err)
	}
	return &Machine{Workspace: files, host: h, dir: dir}, nil
}

// Reopen picks up the files left under name on this boot. If there are none,
// the error is fs.ErrNotExist.
func (h *Host) Reopen(name string, origin workspace.Origin) (*Machine, error) {
	dir := filepath.Join(h.root, name)
	files, err := h.pool.Reopen(filepath.Join(dir, "disk"), origin)
	if err != nil {
		return nil, err
	}
	return &Machine{Workspace: files, host: h, dir: dir}, nil
}

// Access is what a sandbox gets beyond its own files.
type Access struct {
	Checks   filetree.ID
	Network  bool
	Programs map[string]string // as in sandbox.Spec
}

// Start starts the sandbox.
func (m *Machine) Start(ctx context.Context, access Access) (err error) {
	spec := sandbox.Spec{
		Disk:     m.Disk(),
		ReadOnly: m.host.settings.ReadOnly,
		Hidden:   append([]string{m.host.lab.Dir}, m.host.settings.Hidden...),
		Network:  access.Network,
		Programs: access.Programs,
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
	if m.box, err = m.host.backend.Start(ctx, spec); err != nil {
		return fmt.Errorf("starting a sandbox: %w", err)
	}
	return nil
}

// Run runs a command in the started sandbox.
func (m *Machine) Run(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	return m.box.Run(ctx, command)
}

// Listen opens a port on the started sandbox's loopback, until it stops.
func (m *Machine) Listen(ctx context.Context, port int) (net.Listener, error) {
	return m.box.Listen(ctx, port)
}

// ProgramDir says where commands find one of Access.Programs.
func (m *Machine) ProgramDir(name string) string { return m.box.ProgramDir(name) }

// Snapshot stores the files, with any processes paused meanwhile.
func (m *Machine) Snapshot() (id filetree.ID, err error) {
	if m.box == nil {
		return m.Workspace.Snapshot()
	}
	err = m.box.WhilePaused(func() error {
		id, err = m.Workspace.Snapshot()
		return err
	})
	return id, err
}

// GiveWay lets a waiting exclusive check run, with this machine's processes
// paused meanwhile. The caller holds the host's Floor for reading.
func (m *Machine) GiveWay() error {
	floor := &m.host.Floor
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

// Seal ends every process and stores the files that carry forward.
func (m *Machine) Seal() (filetree.ID, error) {
	if err := errors.Join(m.Stop(), m.ClearTmp()); err != nil {
		return "", err
	}
	return m.Snapshot()
}

// Stop ends every process. The files stay.
func (m *Machine) Stop() error {
	if m.box == nil {
		return nil
	}
	box := m.box
	m.box = nil
	return box.Close()
}

// Discard stops the machine and removes its files. It reports nothing, since a
// fault in cleaning up must not change a result; Host.Clear takes what is left.
func (m *Machine) Discard() {
	_ = m.Stop()
	_ = workspace.RemoveAll(m.dir)
}

// CommandError is a task's own command that failed.
type CommandError struct {
	Key     string // the key of the task file that holds it
	Command string
	Result  sandbox.Result
}

func (e *CommandError) Error() string {
	how := fmt.Sprintf("ended with exit code %d", e.Result.ExitCode)
	if e.Result.TimedOut {
		how = "did not end in time; start a server in the background, with & after it"
	}
	return strings.TrimSpace(fmt.Sprintf("%s command `%s` %s\n%s", e.Key, e.Command, how, e.Result.Output))
}

// RunAll runs a task's commands in order, until one fails.
func (m *Machine) RunAll(ctx context.Context, key string, commands []string, timeout time.Duration) error {
	for _, command := range commands {
		result, err := m.Run(ctx, sandbox.Command{Script: command, Timeout: timeout, MaxOutput: 4 << 10})
		if err != nil {
			return err
		}
		if result.ExitCode != 0 || result.TimedOut {
			return &CommandError{Key: key, Command: command, Result: result}
		}
	}
	return nil
}

const serviceTimeout = 2 * time.Minute

// StartServices runs a task's start commands.
func (m *Machine) StartServices(ctx context.Context, commands []string) error {
	return m.RunAll(ctx, "start", commands, serviceTimeout)
}
