package environment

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

// Snapshot stores the files, with any processes paused meanwhile.
func (e *Environment) Snapshot() (filetree.ID, error) {
	if e.host.keepsEverySnapshot {
		return e.PermanentSnapshot()
	}
	return e.snapshot(e.draftsHolder())
}

// PermanentSnapshot is Snapshot for files that a record will name, so a container's image is kept permanently.
func (e *Environment) PermanentSnapshot() (filetree.ID, error) { return e.snapshot(workHolder) }

// Seal ends every process and stores the files that carry forward.
func (e *Environment) Seal() (filetree.ID, error) {
	if err := errors.Join(e.Stop(), e.ClearTmp()); err != nil {
		return "", err
	}
	return e.Snapshot()
}

// snapshot stores the files. holder says how long a container's image is kept.
func (e *Environment) snapshot(holder string) (filetree.ID, error) {
	id, err := e.storeFiles(holder)
	if err != nil {
		return "", err
	}
	return id, e.uploadSnapshot(id) // the processes are running again
}

func (e *Environment) storeFiles(holder string) (id filetree.ID, err error) {
	if e.unsaved != nil {
		return "", e.unsaved
	}
	if err := e.host.DiskFull(); err != nil { // the files may have lost a write, or be what filled the disk
		return "", err
	}
	if e.box == nil {
		return e.Workspace.Snapshot()
	}
	err = e.box.WhilePaused(func() error {
		if box, ok := e.box.(*docker.Sandbox); ok {
			if err := e.save(box, holder); err != nil {
				return err
			}
		}
		id, err = e.Workspace.Snapshot()
		return err
	})
	return id, err
}

// After an upload, optional snapshots wait this many times as long as the upload took.
const backOffFactor = 9

// images maps the id of each image in a bucket lab to the folder that holds it.
func (h *Host) images() notebook.Memo[filetree.ID] {
	return notebook.MemoOf[filetree.ID](h.lab, notebook.ImageMemos)
}

// uploadImage puts the image that a snapshot names in the bucket, for workers with other engines.
func (h *Host) uploadImage(ctx context.Context, snapshot filetree.ID) error {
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

// fetchImage makes sure that the engine has an image. If it must be downloaded, holder holds
// it. The error wraps docker.ErrLost only if the lab has no copy either.
func (h *Host) fetchImage(ctx context.Context, holder, image string) error {
	engine, err := h.engine()
	if err != nil {
		return err
	}
	_, lost := engine.Find(ctx, image)
	if !h.lab.Files.IsShared() || !errors.Is(lost, docker.ErrImageMissing) {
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

// uploadSnapshot runs after each snapshot. It skips throwaway environments, whose snapshots no record names.
func (e *Environment) uploadSnapshot(snapshot filetree.ID) error {
	if !e.host.lab.Files.IsShared() || e.Image == "" || e.isScratch() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), saveTimeout)
	defer cancel()
	began := time.Now()
	err := e.host.uploadImage(ctx, snapshot)
	e.backOffUntil = time.Now().Add(backOffFactor * time.Since(began))
	return err
}

// BackingOff reports whether an optional snapshot should wait. Uploading an image takes time in proportion
// to its whole size, and waiting keeps uploads to a tenth of the trial's time.
func (e *Environment) BackingOff() bool { return time.Now().Before(e.backOffUntil) }
