package environment

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// An image's holder decides how long it is kept.
const (
	workHolder    = "work"     // permanently, since records name it
	draftHolder   = "draft-"   // until its environment has a newer snapshot in the journal
	scratchHolder = "scratch-" // until its process has ended
)

// Saving continues after a run is interrupted, so it has its own time limit.
const saveTimeout = 30 * time.Minute

// repository is the Docker repository of a lab's images.
func repository(lab *notebook.Lab) string { return "nightlab-lab-" + digest.Of(lab.ID)[:12] }

func heldByDeadProcess(holder, _ string) bool {
	pid, isScratch := strings.CutPrefix(holder, scratchHolder)
	return isScratch && !process.IsLive(pid)
}

func (h *Host) hold(ctx context.Context, holder, image string) error {
	engine, err := h.engine()
	if err != nil {
		return err
	}
	return engine.Hold(ctx, repository(h.lab), holder, image)
}

// Changes lists the paths that changed since the last call, as Workspace.Changes does.
func (e *Environment) Changes() ([]string, error) {
	if box, ok := e.box.(*docker.Sandbox); ok {
		ctx, cancel := context.WithTimeout(context.Background(), saveTimeout)
		defer cancel()
		if err := box.Fetch(ctx, e.Ignored); err != nil {
			return nil, err
		}
	}
	return e.Workspace.Changes()
}

// save syncs the workspace and the image with a container whose processes are paused or ended.
func (e *Environment) save(box *docker.Sandbox, holder string) error {
	ctx, cancel := context.WithTimeout(context.Background(), saveTimeout)
	defer cancel()
	image, err := box.Save(ctx)
	if err != nil {
		return err
	}
	if image == e.Image && (holder != workHolder || e.isScratch()) {
		return nil
	}
	if err := e.host.hold(ctx, e.holder(holder), image); err != nil {
		return err
	}
	if image != e.Image {
		if err := e.host.noteLayer(image, box.Layer()); err != nil {
			return err
		}
	}
	e.releaseDrafts(e.Image, image) // the journal names the old image until the new snapshot is stored
	e.Image = image
	return nil
}

// saveAndClose saves a container and removes it. A failure to remove it is ignored.
func (e *Environment) saveAndClose(box *docker.Sandbox) error {
	defer func() { _ = box.Close() }()
	if e.unsaved = box.EndProcesses(); e.unsaved == nil {
		e.unsaved = e.save(box, workHolder)
	}
	return e.unsaved
}

func (e *Environment) isScratch() bool { return strings.HasPrefix(e.name, e.host.scratch) }

// holder returns usual, or this process's holder for a throwaway environment.
func (e *Environment) holder(usual string) string {
	if e.isScratch() {
		return scratchHolder + strconv.Itoa(os.Getpid())
	}
	return usual
}

func (e *Environment) draftsHolder() string { return draftHolder + digest.Of(e.name)[:12] }

func (e *Environment) releaseDrafts(except ...string) {
	if e.Image == "" || e.isScratch() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if engine, err := e.host.engine(); err == nil {
		engine.Release(ctx, repository(e.host.lab), func(holder, image string) bool {
			return holder == e.draftsHolder() && !slices.Contains(except, image)
		})
	}
}

// imageOf is the container that a task runs in, as the user wrote it, or zero if it runs in none.
func (h *Host) imageOf(task tasks.Task) tasks.Container {
	container := task.Container
	if h.onDocker(task) && !container.HasImage() {
		container.Image = h.settings.Image
	}
	container.Limits, container.BuildTimeout = tasks.Limits{}, 0
	return container
}

// baseImage pulls or builds a task's image, if need be, and gives its id.
func (h *Host) baseImage(ctx context.Context, task tasks.Task) (image string, err error) {
	engine, err := h.engine()
	if err != nil {
		return "", err
	}
	container, limit := h.imageOf(task), task.Container.BuildTimeout
	late := fmt.Errorf("%w: it was not built or pulled in %s; raise the task's build_timeout (in task.toml, build_timeout_sec)", docker.ErrUnusableImage, limit)
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, late)
		defer cancel()
	}
	if container.Dockerfile != "" {
		image, err = engine.Build(ctx, h.lab.Files, container.Context, container.Dockerfile)
	} else {
		image, err = engine.Pull(ctx, container.Image)
	}
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	return image, nil
}

// seedContainer returns the snapshot that setup starts from: the image's working folder and
// /tmp, with the task's own workspace laid over them if it has one.
func (h *Host) seedContainer(ctx context.Context, task tasks.Task) (filetree.ID, error) {
	image, err := h.baseImage(ctx, task)
	if err != nil {
		return "", err
	}
	adopted, err := h.adopt(ctx, task, image)
	if err != nil || task.Workspace == "" && task.Container.HasImage() {
		return adopted, err
	}
	own, err := workspace.Seed(ctx, h.lab.Files, task.Workspace)
	if err != nil {
		return "", err
	}
	return workspace.Merge(h.lab.Files, adopted, own)
}

func (h *Host) adopt(ctx context.Context, task tasks.Task, image string) (filetree.ID, error) {
	blank, err := workspace.EmptySnapshot(h.lab.Files, image)
	if err != nil {
		return "", err
	}
	env, err := h.Create(h.ScratchName(), OriginOf(task, blank), blank)
	if err != nil {
		return "", err
	}
	defer env.Discard()
	env.adopts = true
	if err := env.Start(ctx, Access{}); err != nil {
		return "", err
	}
	return env.Snapshot()
}

// holdPrepared keeps a prepared snapshot's image permanently. The error wraps docker.ErrLost if the image is gone.
func (h *Host) holdPrepared(ctx context.Context, prepared filetree.ID) error {
	image, err := workspace.ImageOf(h.lab.Files, prepared)
	if err != nil || image == "" {
		return err
	}
	if err := h.fetchImage(ctx, workHolder, image); err != nil {
		return err
	}
	return h.hold(ctx, workHolder, image)
}
