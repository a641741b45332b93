package machine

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
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// Who holds an image says how long it is kept.
const (
	workHolder    = "work"     // for good: records name it
	draftHolder   = "draft-"   // until its machine has a newer snapshot in the journal
	scratchHolder = "scratch-" // until its process has ended
)

// Saving goes on after a run is interrupted, so it has a limit of its own.
const saveTimeout = 30 * time.Minute

// repository names the images of this lab.
func (h *Host) repository() string { return "nightlab-lab-" + digest.Of(h.lab.ID)[:12] }

func heldByTheDead(holder, _ string) bool {
	pid, isScratch := strings.CutPrefix(holder, scratchHolder)
	return isScratch && !process.IsLive(pid)
}

func (h *Host) hold(ctx context.Context, holder, image string) error {
	engine, err := h.engine()
	if err != nil {
		return err
	}
	return engine.Hold(ctx, h.repository(), holder, image)
}

// Changes lists the paths that changed since the last call, as Workspace.Changes does.
func (m *Machine) Changes() ([]string, error) {
	if box, ok := m.box.(*docker.Sandbox); ok {
		ctx, cancel := context.WithTimeout(context.Background(), saveTimeout)
		defer cancel()
		if err := box.Fetch(ctx, m.Ignored); err != nil {
			return nil, err
		}
	}
	return m.Workspace.Changes()
}

// save brings the workspace level with a container whose processes are still.
func (m *Machine) save(box *docker.Sandbox, holder string) error {
	ctx, cancel := context.WithTimeout(context.Background(), saveTimeout)
	defer cancel()
	image, err := box.Save(ctx)
	if err != nil {
		return err
	}
	if image == m.Image && (holder != workHolder || m.isScratch()) {
		return nil
	}
	if err := m.host.hold(ctx, m.holder(holder), image); err != nil {
		return err
	}
	if image != m.Image {
		if err := m.host.noteLayer(image, box.Layer()); err != nil {
			return err
		}
	}
	m.releaseDrafts(m.Image, image) // the journal names the older until the newer is stored
	m.Image = image
	return nil
}

// checkpoint saves a paused container.
func (m *Machine) checkpoint(box *docker.Sandbox, forGood bool) error {
	if forGood {
		return m.save(box, workHolder)
	}
	return m.save(box, m.drafts())
}

// leave saves a container and removes it. A fault in removing it changes nothing.
func (m *Machine) leave(box *docker.Sandbox) error {
	defer func() { _ = box.Close() }()
	if m.unsaved = box.EndProcesses(); m.unsaved == nil {
		m.unsaved = m.save(box, workHolder)
	}
	return m.unsaved
}

func (m *Machine) isScratch() bool { return strings.HasPrefix(m.name, m.host.scratch) }

// holder is usual, except on a throwaway machine.
func (m *Machine) holder(usual string) string {
	if m.isScratch() {
		return scratchHolder + strconv.Itoa(os.Getpid())
	}
	return usual
}

func (m *Machine) drafts() string { return draftHolder + digest.Of(m.name)[:12] }

func (m *Machine) releaseDrafts(except ...string) {
	if m.Image == "" || m.isScratch() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if engine, err := m.host.engine(); err == nil {
		engine.Release(ctx, m.host.repository(), func(holder, image string) bool {
			return holder == m.drafts() && !slices.Contains(except, image)
		})
	}
}

// imageOf is what a task runs in, as the user wrote it; zero if that is no container.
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
	late := fmt.Errorf("%w: it was not built or pulled in %s; raise the task's build_timeout (in task.toml, build_timeout_sec)", docker.ErrUnfit, limit)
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

// seedContainer gives the snapshot that setup starts from: what the image has in
// its working folder and /tmp, under the task's own workspace if it has one.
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
	return workspace.LayOver(h.lab.Files, adopted, own)
}

func (h *Host) adopt(ctx context.Context, task tasks.Task, image string) (filetree.ID, error) {
	blank, err := workspace.Blank(h.lab.Files, image)
	if err != nil {
		return "", err
	}
	machine, err := h.Create(h.ScratchName(), OriginOf(task, blank), blank)
	if err != nil {
		return "", err
	}
	defer machine.Discard()
	machine.adopts = true
	if err := machine.Start(ctx, Access{}); err != nil {
		return "", err
	}
	return machine.Snapshot()
}

// keep holds a prepared snapshot's image for good. The error wraps
// docker.ErrLost if that is gone.
func (h *Host) keep(ctx context.Context, prepared filetree.ID) error {
	image, err := workspace.ImageOf(h.lab.Files, prepared)
	if err != nil || image == "" {
		return err
	}
	if err := h.bring(ctx, workHolder, image); err != nil {
		return err
	}
	return h.hold(ctx, workHolder, image)
}
