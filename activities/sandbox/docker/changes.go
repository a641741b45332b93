package docker

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// imageState tracks a container's files outside its volumes, which are saved as images.
type imageState struct {
	base        string   // the image that the container began with
	changes     []Change // since then, as of the latest fingerprint
	image       string   // the image that they were last saved in
	fingerprint string   // of the changes in that image
	user        string   // the base image's USER
	entrypoint  []string // the base image's ENTRYPOINT
	mounts      []mount.Mount
}

// Entrypoint gives the image's ENTRYPOINT, which the sandbox itself does not run.
func (s *Sandbox) Entrypoint() []string { return s.state.entrypoint }

// commit makes an image only if a file has changed since the last one.
func (s *Sandbox) commit(ctx context.Context) error {
	fingerprint, err := s.fingerprint(ctx)
	if err != nil || fingerprint == s.state.fingerprint {
		return err
	}
	// The engine copies the container's settings, except for those given here.
	config := &container.Config{User: s.state.user, Entrypoint: append([]string{}, s.state.entrypoint...), Labels: map[string]string{hostLabel: "", pidLabel: ""}}
	made, err := s.engine.api.ContainerCommit(ctx, s.control.id, client.ContainerCommitOptions{NoPause: true, Config: config})
	if err == nil {
		s.state.image, s.state.fingerprint = made.ID, fingerprint
	}
	return err
}

// fingerprint is empty while nothing has changed. The engine names the changed
// files, and their change times tell whether they have changed again.
func (s *Sandbox) fingerprint(ctx context.Context) (string, error) {
	diff, err := s.engine.api.ContainerDiff(ctx, s.control.id, client.ContainerDiffOptions{})
	if err != nil {
		return "", err
	}
	// The engine lists the mount points that it made, and the folders above them, but nothing in a volume.
	listed := slices.DeleteFunc(diff.Changes, func(change container.FilesystemChange) bool {
		return slices.ContainsFunc(s.state.mounts, func(m mount.Mount) bool { return hostpath.Holds(change.Path, m.Target) })
	})
	s.state.changes = leaves(listed)
	names := lists.Map(listed, func(change container.FilesystemChange) string { return change.Path + "\x00" })
	if len(names) == 0 {
		return "", nil
	}
	slices.Sort(names)
	sum := sha256.New()
	list := strings.NewReader(strings.Join(names, ""))
	// stat's error messages are hashed too, since they name the files that were removed.
	_, err = s.engine.run(ctx, s.control.id, asRoot("/", `xargs -0 stat -c "$1" 2>&1`, statFormat), list, func(output io.Reader) error {
		_, err := io.Copy(sum, output)
		return err
	})
	return string(sum.Sum(nil)), err
}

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

// FollowedBy gives the changes of l and then of a later layer, taken together.
func (l Layer) FollowedBy(later Layer) Layer {
	l.Changes = slices.Concat(l.Changes, later.Changes)
	slices.SortStableFunc(l.Changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	l.Changes = slices.CompactFunc(l.Changes, func(a, b Change) bool { return a.Path == b.Path })
	return l
}

// Layer says how the image that Save last gave differs from the one that the sandbox began with.
func (s *Sandbox) Layer() Layer { return Layer{Base: s.state.base, Changes: s.state.changes} }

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
	source, err := s.engine.createForCopying(ctx, image)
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
	if lacking, _ := s.request(append([]string{"lacking", "bash"}, requiredPrograms...)...); lacking != "" {
		return fmt.Errorf("%w, since these programs were removed: %s", ErrProgramsRemoved, lacking)
	}
	return err
}
