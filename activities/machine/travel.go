package machine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// A machine works this many times as long as sending its image took, before a checkpoint is due again.
const restFactor = 9

// images maps the id of each image in a bucket lab to the folder that holds it.
func (h *Host) images() notebook.Memo[filetree.ID] {
	return notebook.MemoOf[filetree.ID](h.lab, notebook.ImageMemos)
}

// send puts the image that a snapshot names in the bucket, for workers with other engines.
func (h *Host) send(ctx context.Context, snapshot filetree.ID) error {
	if !h.lab.Files.IsShared() {
		return nil
	}
	image, err := workspace.ImageOf(h.lab.Files, snapshot)
	if err != nil || image == "" {
		return err
	}
	_, err = h.images().Get(image, func() (filetree.ID, error) {
		engine, err := h.engine()
		if err != nil {
			return "", err
		}
		return engine.Export(ctx, h.lab.Files, image)
	})
	if err != nil {
		return fmt.Errorf("sending the container's image to the bucket: %w", err)
	}
	return nil
}

// bring sees that the engine has an image, and gives one that it fetches to holder.
// The error wraps docker.ErrLost only if the lab has no copy either.
func (h *Host) bring(ctx context.Context, holder, image string) error {
	engine, err := h.engine()
	if err != nil {
		return err
	}
	_, lost := engine.Find(ctx, image)
	if !h.lab.Files.IsShared() || !errors.Is(lost, docker.ErrLost) {
		return lost
	}
	stored, err := h.images().Get(image, func() (filetree.ID, error) { return "", lost })
	if err != nil {
		return err
	}
	if err := engine.Import(ctx, h.lab.Files, image, stored); err != nil {
		return fmt.Errorf("fetching the container's image from the bucket: %w", err)
	}
	return h.hold(ctx, holder, image)
}

// sendImage follows each snapshot. No record names those of a throwaway machine.
func (m *Machine) sendImage(snapshot filetree.ID) error {
	if !m.host.lab.Files.IsShared() || m.Image == "" || m.isScratch() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), saveTimeout)
	defer cancel()
	began := time.Now()
	err := m.host.send(ctx, snapshot)
	m.restUntil = time.Now().Add(restFactor * time.Since(began))
	return err
}

// Resting reports whether a checkpoint that is only a precaution should wait.
// Sending an image takes time in step with its whole size, and waiting keeps
// that to a tenth of the trial's.
func (m *Machine) Resting() bool { return time.Now().Before(m.restUntil) }
