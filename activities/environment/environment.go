package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/activities/sandbox/limits"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostlist"
)

// Environment is a workspace and, between Start and Stop, a sandbox on it.
type Environment struct {
	*workspace.Workspace
	host     *Host
	dir      string
	box      sandbox.Sandbox
	outbound *outbound

	name         string
	env          []string // the task's variables, with values from the host filled in
	container    tasks.Container
	adopts       bool  // take the first files from the image
	unsaved      error // why a stopped container's work could not be saved
	backOffUntil time.Time

	origin          workspace.Origin
	access          Access
	ignoredFailures []string // the commands whose failure the latest boot ignored
}

// Create restores a snapshot under name, a relative path that nothing else is using.
func (h *Host) Create(name string, origin workspace.Origin, at filetree.ID) (*Environment, error) {
	files, err := h.pool.Create(filepath.Join(h.root, name, "disk"), origin, at)
	if err != nil {
		return nil, fmt.Errorf("creating a workspace: %w", err)
	}
	return h.environmentOn(files, name, origin), nil
}

// Reopen picks up the files left under name on this boot. If there are none,
// the error is fs.ErrNotExist.
func (h *Host) Reopen(name string, origin workspace.Origin) (*Environment, error) {
	files, err := h.pool.Reopen(filepath.Join(h.root, name, "disk"), origin)
	if err != nil {
		return nil, err
	}
	return h.environmentOn(files, name, origin), nil
}

func (h *Host) environmentOn(files *workspace.Workspace, name string, origin workspace.Origin) *Environment {
	return &Environment{Workspace: files, host: h, name: name, dir: filepath.Join(h.root, name), container: origin.Container, origin: origin}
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
func (e *Environment) Start(ctx context.Context, access Access) (err error) {
	spec := sandbox.Spec{
		Disk:         e.Disk(),
		ReadOnly:     slices.Concat(e.host.settings.ReadOnly, access.ReadOnly),
		Hidden:       slices.Concat([]string{e.host.lab.Dir}, e.host.settings.Hidden, e.host.project.Private),
		Project:      e.host.project.Folders,
		Network:      access.Network,
		Programs:     access.Programs,
		Certificates: len(access.Hosts) > 0,
		Mirrors:      access.Mirrors,
		Workdir:      e.origin.Requirements.Workdir,
		Limits:       limits.Limits(e.host.settings.Limits),
	}
	e.access, e.container.User = access, cmp.Or(access.User, e.container.User)
	if e.env, err = resolve(e.origin.Requirements.Env); err != nil {
		return err
	}
	if spec.Writable, err = e.emptyRoots(); err != nil {
		return err
	}
	if access.Checks != "" {
		spec.Checks = filepath.Join(e.dir, "checks")
		if err := workspace.RemoveAll(spec.Checks); err != nil {
			return err
		}
		if err := e.host.lab.Files.Extract(access.Checks, spec.Checks); err != nil {
			return err
		}
	}
	backend, err := e.backend(ctx)
	if err != nil {
		return err
	}
	if e.box, err = backend.Start(ctx, spec); err != nil {
		return fmt.Errorf("starting a sandbox: %w", err)
	}
	if backend.Kind() == "none" {
		access.Hosts = nil // it has the host's network already
	}
	if err := e.openOutbound(ctx, access); err != nil {
		return errors.Join(err, e.Stop())
	}
	return nil
}

// emptyRoots makes the folders for what a task places outside the workspace. No snapshot holds them.
func (e *Environment) emptyRoots() (map[string]string, error) {
	roots := map[string]string{}
	err := workspace.RemoveAll(filepath.Join(e.dir, "roots"))
	for _, root := range e.origin.Requirements.Roots {
		roots[root] = filepath.Join(e.dir, "roots", root)
		err = errors.Join(err, os.MkdirAll(roots[root], 0o755))
	}
	return roots, err
}

// Run runs a command in the started sandbox. If it fails, the hosts refused meanwhile are appended to its output, since few clients
// show a proxy's reason. A full disk is an error, since even a command that succeeds may have lost a write.
func (e *Environment) Run(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	command.Env = slices.Concat(e.outbound.env, e.env, command.Env)
	result, err := e.box.Run(ctx, command)
	refusals, keepErr := e.outbound.explain()
	if result.ExitCode != 0 {
		result.Output += refusals
	}
	return result, errors.Join(err, keepErr, e.host.DiskFull())
}

// Notices reports the background processes that were stopped for exceeding a limit, as in sandbox.Limited.
func (e *Environment) Notices() string {
	if box, ok := e.box.(sandbox.Limited); ok {
		return box.Notices()
	}
	return ""
}

// Listen opens a port on the started sandbox's loopback, until it stops.
func (e *Environment) Listen(ctx context.Context, port int) (net.Listener, error) {
	return e.box.Listen(ctx, port)
}

// ProgramDir says where commands find one of Access.Programs.
func (e *Environment) ProgramDir(name string) string { return e.box.ProgramDir(name) }

// Stop ends every process. The files stay.
func (e *Environment) Stop() error {
	if e.box == nil {
		return nil
	}
	box := e.box
	e.box = nil
	if container, ok := box.(*docker.Sandbox); ok {
		return e.saveAndClose(container)
	}
	return box.Close()
}

// Discard stops the sandbox and removes the files. It ignores errors, which must not change
// a result; Host.Clear removes what is left.
func (e *Environment) Discard() {
	if e.box != nil {
		_, e.box = e.box.Close(), nil
	}
	e.releaseDrafts()
	_ = workspace.RemoveAll(e.dir)
}

// Attach runs a program for a person in the started sandbox, which ends with it.
func (e *Environment) Attach(ctx context.Context, argv []string, console sandbox.Console) (exitCode int, err error) {
	return e.box.Attach(ctx, slices.Concat([]string{"env"}, e.outbound.env, e.env, argv), console)
}

const listProcesses = `for p in /proc/[0-9]*; do read -r stat <"$p/stat" && [[ ${stat##*) } != Z* ]] && echo "${p#/proc/}"; done 2>/dev/null; true`

// Processes lists the ids of the processes in an isolated sandbox. It lists them twice and
// keeps those in both lists, to leave out its own.
func (e *Environment) Processes(ctx context.Context) ([]string, error) {
	var looks [2][]string
	for i := range looks {
		result, err := e.Run(ctx, sandbox.Command{Script: listProcesses, Timeout: time.Minute, MaxOutput: 1 << 20})
		if err != nil {
			return nil, err
		}
		looks[i] = strings.Fields(result.Output)
	}
	return slices.DeleteFunc(looks[0], func(id string) bool { return !slices.Contains(looks[1], id) }), nil
}

// Agree returns the answer of the first trial of the experiment to ask this question, on any
// worker. In a folder lab or a throwaway environment it returns own.
func (e *Environment) Agree(question, own string) (string, error) {
	if !e.host.lab.Files.IsShared() || e.isScratch() {
		return own, nil
	}
	key := digest.Of([]string{e.host.experiment, question})
	return notebook.MemoOf[string](e.host.lab, "agreed").Get(key, func() (string, error) { return own, nil })
}
