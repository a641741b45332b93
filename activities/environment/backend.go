package environment

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// Kind names the kind of sandbox that a task runs on.
func (h *Host) Kind(task tasks.Task) string {
	if h.onDocker(task) {
		return docker.Kind
	}
	return h.local.Kind()
}

func (h *Host) onDocker(task tasks.Task) bool { return h.local == nil || task.Container.Key() != "" }

// chooseSandboxes picks a sandbox for each task. It fails, before anything is spent, if none here can run one.
func (h *Host) chooseSandboxes(experiment experiments.Experiment) (err error) {
	if slices.ContainsFunc(experiment.Tasks, func(task tasks.Task) bool { return task.Container.Key() == "" }) {
		if h.local, err = h.localBackend(experiment.Settings()); err != nil {
			return err
		}
	}
	var warnings []string
	for _, task := range experiment.Tasks {
		if !h.onDocker(task) {
			continue
		}
		if err := h.allowsDocker(task); err != nil {
			return err
		}
		engine, err := h.engine()
		if err != nil {
			return fmt.Errorf("task %s runs on docker, but %w", task.Name, err)
		}
		warnings = append(warnings, engine.Unenforced(docker.Limits(task.Container.Limits))...)
	}
	if h.settings.Limits != (experiments.NativeLimits{}) && slices.ContainsFunc(experiment.Tasks, func(task tasks.Task) bool { return h.Kind(task) != "native" }) {
		warnings = append(warnings, "sandbox.limits applies only to the native sandbox, and some tasks run on another")
	}
	slices.Sort(warnings)
	for _, warning := range slices.Compact(warnings) {
		h.say("warning: " + warning)
	}
	return nil
}

const imageFix = "`sandbox: {image: IMAGE}` runs tasks that have no image on Docker, in one with bash and git such as buildpack-deps:bookworm"

// localBackend picks the sandbox for tasks that need no container; nil means that they run in one anyway.
// Only a scripted model, whose commands the user wrote, may fall back to no sandbox.
func (h *Host) localBackend(arms []experiments.Arm) (sandbox.Backend, error) {
	switch h.settings.Kind {
	case docker.Kind:
		return nil, nil
	case "none":
		h.say("warning: sandbox kind is none: commands run on this machine as you, and can read the checks")
		return sandbox.None(), nil
	}
	backend, err := sandbox.Native()
	switch auto := h.settings.Kind == "auto"; {
	case err == nil:
		return backend, nil
	case auto && h.settings.Image != "":
		h.say("tasks with no image run in " + h.settings.Image + ", because " + err.Error())
		return nil, nil
	case auto && onlyScripted(arms):
		h.say("warning: the scripted model's commands run with no sandbox, because " + err.Error())
		return sandbox.None(), nil
	default:
		return nil, fmt.Errorf("%w\n%s\n`nightlab doctor` says more; `sandbox: {kind: none}` runs without one", err, imageFix)
	}
}

func onlyScripted(arms []experiments.Arm) bool {
	scripted := func(arm experiments.Arm) bool { return arm.Model.API == experiments.Scripted }
	served := func(arm experiments.Arm) bool { return arm.Model.API != "" && !scripted(arm) }
	return slices.ContainsFunc(arms, scripted) && !slices.ContainsFunc(arms, served)
}

func (h *Host) allowsDocker(task tasks.Task) error {
	kind, key := h.settings.Kind, task.Container.Key()
	switch {
	case kind != "auto" && kind != docker.Kind:
		return badinput.Errorf("task %s sets %s, which the %s sandbox cannot honour; remove the key, or set sandbox.kind to auto", task.Name, key, kind)
	case task.Container.HasImage() || h.settings.Image != "":
		return nil
	case key != "":
		return badinput.Errorf("task %s sets %s, which only a container can honour; give the task an image, or remove the key\n%s", task.Name, key, imageFix)
	default:
		return badinput.Errorf("sandbox.kind is docker, and task %s has no image\n%s", task.Name, imageFix)
	}
}

// connect connects to Docker, and releases the images that dead processes held for throwaway environments.
func (h *Host) connect() (*docker.Engine, error) {
	engine, err := docker.Connect(context.Background())
	if err == nil {
		engine.OnWait = h.say
		engine.Release(context.Background(), repository(h.lab), heldByDeadProcess)
	}
	return engine, err
}

// backend picks the sandbox by the snapshot, so that stored work runs where it was done.
func (e *Environment) backend(ctx context.Context) (sandbox.Backend, error) {
	switch {
	case e.Image == "" && e.host.local == nil:
		return nil, errors.New("this work was not done in a container, and its task now runs on docker; undo that change to the experiment")
	case e.Image == "":
		return e.host.local, nil
	}
	if err := e.host.fetchImage(ctx, e.holder(e.draftsHolder()), e.Image); err != nil {
		return nil, fmt.Errorf("starting a sandbox: %w", err)
	}
	engine, err := e.host.engine()
	if err != nil {
		return nil, err
	}
	return engine.Backend(docker.Container{
		Image: e.Image, User: e.container.User, Workdir: e.container.Workdir, Limits: docker.Limits(e.container.Limits), KeepImageFiles: e.adopts,
	}), nil
}

// Diagnose tries each kind of sandbox, and says how to fix what does not work. Outside Linux, Docker is required.
func Diagnose(ctx context.Context, programs []string) []sandbox.Finding {
	if runtime.GOOS == "linux" {
		return append(sandbox.Diagnose(ctx, programs), docker.Diagnose(ctx, false)...)
	}
	return append(docker.Diagnose(ctx, true), sandbox.Finding{Name: "sandbox", OK: true, Detail: "native needs Linux; " + imageFix})
}
