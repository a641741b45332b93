package docker

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// Change is a file, outside a container's volumes, that was added, changed or removed.
type Change struct {
	Path  string `json:"path"`
	Added bool   `json:"added,omitempty"`
}

// Layer is how an image differs from another.
type Layer struct {
	Base    string   `json:"base"`
	Changes []Change `json:"changes"` // by path
}

// Under gives the changes of l and then of a later layer, taken together.
func (l Layer) Under(later Layer) Layer {
	l.Changes = slices.Concat(l.Changes, later.Changes)
	slices.SortStableFunc(l.Changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	l.Changes = slices.CompactFunc(l.Changes, func(a, b Change) bool { return a.Path == b.Path })
	return l
}

// Layer says how the image that Save last gave differs from the one that the sandbox began with.
func (s *Sandbox) Layer() Layer { return Layer{Base: s.layer.base, Changes: s.layer.changes} }

// leaves drops the folders that the engine lists only for what changed in them.
func leaves(listed []container.FilesystemChange) (changes []Change) {
	parents := map[string]bool{}
	for _, change := range listed {
		parents[path.Dir(change.Path)] = true
	}
	for _, change := range listed {
		if !parents[change.Path] {
			changes = append(changes, Change{Path: change.Path, Added: change.Kind == container.ChangeAdd})
		}
	}
	return changes
}

// Undo makes changed files as they are in an image. The engine copies them, since
// the container's own programs may be among the changes.
func (s *Sandbox) Undo(ctx context.Context, changes []Change, image string) (err error) {
	source, err := s.engine.create(ctx, "nightlab-copy-"+rand.Text(),
		container.Config{Image: image, Entrypoint: []string{"true"}}, container.HostConfig{NetworkMode: "none"})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.engine.remove(source)) }()
	var added bytes.Buffer
	for _, change := range changes {
		if change.Added {
			added.WriteString(change.Path + "\x00")
		} else if err := s.copyFrom(ctx, source, change.Path); err != nil {
			return fmt.Errorf("put back %s: %w", change.Path, err)
		}
	}
	code, err := s.engine.run(ctx, s.control.id, asRoot("/", `PATH=/usr/bin:/bin:$PATH xargs -0 rm -rf --`), &added, discard)
	if err == nil && code != 0 {
		err = fmt.Errorf("removing added files ended with exit code %d", code)
	}
	return err
}

func (s *Sandbox) copyFrom(ctx context.Context, source, name string) error {
	found, err := s.engine.api.CopyFromContainer(ctx, source, client.CopyFromContainerOptions{SourcePath: name})
	if errdefs.IsNotFound(err) {
		return nil // a mount point that the engine made
	}
	if err != nil {
		return err
	}
	options := client.CopyToContainerOptions{DestinationPath: path.Dir(name), Content: found.Content, AllowOverwriteDirWithFile: true}
	_, err = s.engine.api.CopyToContainer(ctx, s.control.id, options)
	return errors.Join(err, found.Content.Close())
}

// ErrProgramsRemoved is wrapped by the error for a container whose files cannot be
// fetched, because its commands removed a program that it had at its start.
var ErrProgramsRemoved = errors.New("the container's files cannot be read")

// explain gives ErrProgramsRemoved if that is behind an error.
func (s *Sandbox) explain(err error) error {
	if err == nil {
		return nil
	}
	if lacking, _ := s.request(append([]string{"lacking", "bash"}, needed...)...); lacking != "" {
		return fmt.Errorf("%w, since these programs were removed: %s", ErrProgramsRemoved, lacking)
	}
	return err
}
