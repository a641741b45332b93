package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Export stores an image. The engine reads out all its layers, though only what
// the store lacks is written.
func (e *Engine) Export(ctx context.Context, store *filetree.Store, image string) (filetree.ID, error) {
	saved, err := e.api.ImageSave(ctx, []string{image})
	if err != nil {
		return "", err
	}
	defer func() { _ = saved.Close() }() // it was only read
	stored, err := store.ImportArchive(saved)
	if err != nil {
		return "", err
	}
	// An engine that fails between two files just ends the archive.
	if _, err := store.Lookup(stored, "manifest.json"); err != nil {
		return "", fmt.Errorf("the Docker engine gave only part of the image %.19s; is its disk full?", image)
	}
	return stored, nil
}

// Import gives the engine an image that Export stored. The caller must Hold it.
func (e *Engine) Import(ctx context.Context, store *filetree.Store, image string, stored filetree.ID) error {
	_, err := e.provide(ctx, image, func() error {
		e.OnWait(fmt.Sprintf("fetching the image %.19s from the lab", image))
		if err := store.Fetch(stored); err != nil {
			return err
		}
		content := piped(func(w io.Writer) error { return store.WriteArchive(stored, w) })
		// Its own error, if any, comes back from the request.
		defer func() { _ = content.Close() }()
		progress, err := e.api.ImageLoad(ctx, content)
		if err != nil {
			return err
		}
		return cmp.Or(follow(progress), progress.Close())
	})
	if errors.Is(err, ErrLost) {
		return fmt.Errorf("this Docker engine gave the image %.19s another id; use containerd's image store on every worker, or on none", image)
	}
	return err
}
