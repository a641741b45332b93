package environment

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostlist"
)

const setupTimeout = time.Hour

// recipe is everything that decides a prepared workspace.
type recipe struct {
	Source   filetree.ID `json:"source,omitempty"`
	Setup    []string    `json:"setup,omitempty"`
	Sandbox  string      `json:"sandbox"`
	ReadOnly []string    `json:"read_only,omitempty"`

	Container tasks.Container `json:"container,omitzero"`
	Hosts     hostlist.List   `json:"hosts,omitzero"` // nil for the whole network

	Steps   []tasks.Step     `json:"steps,omitempty"`
	Env     []tasks.Variable `json:"env,omitempty"`
	Workdir string           `json:"workdir,omitempty"`

	Dependencies []tasks.Step `json:"dependencies,omitempty"`
}

type prepared struct {
	Snapshot filetree.ID `json:"snapshot"`
}

// Prepare returns the workspace that a task's trials start from. Setup runs the
// first time only: a second run could install something else.
func (h *Host) Prepare(ctx context.Context, task tasks.Task) (workspace.Origin, error) {
	ctx, release := h.Share(ctx)
	defer release()
	key := digest.Of(recipe{
		Source: task.Workspace, Setup: task.Setup, Hosts: task.Network.Setup,
		Dependencies: task.Dependencies, Steps: task.Prepare, Env: task.Env, Workdir: task.HostWorkdir,
		Sandbox: h.Kind(task), Container: h.imageOf(task), ReadOnly: h.settings.ReadOnly,
	})
	made, err, _ := h.preparing.Do(key, func() (any, error) {
		made, err := h.prepareOnce(ctx, key, task)
		if !errors.Is(err, docker.ErrImageMissing) {
			return made, err
		}
		h.say("warning: the Docker engine has lost the prepared image of " + task.Name + "; new trials start from one made afresh")
		if err := notebook.MemoOf[prepared](h.lab, "prepared").Forget(key); err != nil {
			return made, err
		}
		return h.prepareOnce(ctx, key, task)
	})
	return OriginOf(task, made.(prepared).Snapshot), err
}

func (h *Host) prepareOnce(ctx context.Context, key string, task tasks.Task) (prepared, error) {
	made, err := notebook.MemoOf[prepared](h.lab, "prepared").Get(key, func() (prepared, error) {
		snapshot, err := h.setUp(ctx, task)
		if err == nil {
			err = h.uploadImage(ctx, snapshot)
		}
		return prepared{Snapshot: snapshot}, err
	})
	if err != nil {
		return made, err
	}
	return made, h.holdPrepared(ctx, made.Snapshot)
}

// OriginAfter returns the workspace that a trial started from, given its graded tickets.
func (h *Host) OriginAfter(ctx context.Context, task tasks.Task, graded []notebook.Ticket) (workspace.Origin, error) {
	if len(graded) == 0 {
		return h.Prepare(ctx, task)
	}
	return OriginOf(task, graded[0].Before), nil
}

// OriginOf describes a task's prepared workspace.
func OriginOf(task tasks.Task, prepared filetree.ID) workspace.Origin {
	return workspace.Origin{
		Source: task.Workspace, Prepared: prepared, Ignore: task.Ignore, Container: task.Container,
		Requirements: workspace.Requirements{Env: task.Env, Boot: task.Boot, Workdir: task.HostWorkdir, Roots: task.Roots()},
	}
}

func (h *Host) setUp(ctx context.Context, task tasks.Task) (snapshot filetree.ID, err error) {
	seed, installed, err := h.seed(ctx, task)
	if err != nil || len(task.Prepare)+len(task.Setup) == 0 {
		return seed, err
	}
	h.say("running the setup of " + task.Name + "; it is cached for later runs")
	err = h.InScratch(ctx, OriginOf(task, seed), seed, setupAccess(task), func(ctx context.Context, env *Environment) (err error) {
		if err := env.RunSteps(ctx, "setup", task.Prepare...); err != nil {
			return err
		}
		if err := env.RunAll(ctx, "setup", task.Setup, setupTimeout); err != nil {
			return err
		}
		snapshot, err = env.Seal()
		return err
	})
	if err != nil || installed == "" || len(task.Setup) == 0 {
		return snapshot, err
	}
	return workspace.Sharing(h.lab.Files, snapshot, installed)
}

// seed returns the snapshot that setup starts from, and the one within it that holds the task's dependencies.
func (h *Host) seed(ctx context.Context, task tasks.Task) (seed, installed filetree.ID, err error) {
	if len(task.Dependencies) == 0 && h.onDocker(task) {
		seed, err = h.seedContainer(ctx, task)
		return seed, "", err
	}
	if installed, err = h.install(ctx, task); err != nil {
		return "", "", err
	}
	if seed, err = workspace.Seed(ctx, h.lab.Files, task.Workspace); err != nil || installed == "" {
		return seed, "", err
	}
	seed, err = workspace.Merge(h.lab.Files, installed, seed)
	return seed, installed, err
}

// install returns the snapshot of a task's dependencies, or "" if it has none. It is prepared as a
// task with no workspace, so no commit's code can be in it.
func (h *Host) install(ctx context.Context, task tasks.Task) (filetree.ID, error) {
	last := len(task.Dependencies) - 1
	if last < 0 {
		return "", nil
	}
	origin, err := h.Prepare(ctx, tasks.Task{
		Name: "shared dependencies", Container: task.Container, Network: task.Network,
		Dependencies: task.Dependencies[:last], Prepare: task.Dependencies[last:],
	})
	if failure, ok := errors.AsType[*CommandError](err); ok {
		relabelled := *failure // other tasks may be waiting for the same error
		relabelled.Key = "dependencies"
		return "", &relabelled
	}
	return origin.Prepared, err
}

// Missing lists the programs that a task requires, and its sandbox lacks before setup.
func (h *Host) Missing(ctx context.Context, task tasks.Task) ([]string, error) {
	if len(task.Requires) == 0 {
		return nil, nil
	}
	bare := tasks.Task{Name: task.Name, Container: task.Container}
	key := digest.Of(tasks.Task{Container: task.Container, Requires: task.Requires})
	lookUp, _ := h.missing.LoadOrStore(key, sync.OnceValues(func() ([]string, error) { return h.lookUp(ctx, bare, task.Requires) }))
	missing, err := lookUp.(func() ([]string, error))()
	if err != nil {
		h.missing.Delete(key) // try again next time, since the cause may be an outage
	}
	return missing, err
}

func (h *Host) lookUp(ctx context.Context, bare tasks.Task, programs []string) (missing []string, err error) {
	origin, err := h.Prepare(ctx, bare)
	if err != nil {
		return nil, err
	}
	err = h.InScratch(ctx, origin, origin.Prepared, Access{}, func(ctx context.Context, env *Environment) error {
		for _, program := range programs {
			found, err := env.Run(ctx, sandbox.Command{Script: `command -v -- "$1"`, Args: []string{program}})
			if err != nil {
				return err
			}
			if found.ExitCode != 0 {
				missing = append(missing, program)
			}
		}
		return nil
	})
	return missing, err
}
