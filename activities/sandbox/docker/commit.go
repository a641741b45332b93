package docker

import (
	"context"
	"crypto/sha256"
	"io"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// layer is a container's files outside its volumes.
type layer struct {
	base        string   // the image that the container began with
	changes     []Change // since then, as of the latest fingerprint
	image       string   // what held them when they were last saved
	fingerprint string   // of how they then differed from the first image
	user        string   // the image's own
	entrypoint  []string // likewise
	mounts      []mount.Mount
}

// Entrypoint gives the image's ENTRYPOINT, which the sandbox itself does not run.
func (s *Sandbox) Entrypoint() []string { return s.layer.entrypoint }

// commit makes an image only if a file has changed since the last one.
func (s *Sandbox) commit(ctx context.Context) error {
	fingerprint, err := s.fingerprint(ctx)
	if err != nil || fingerprint == s.layer.fingerprint {
		return err
	}
	// The engine copies the container's settings, except for those given here.
	config := &container.Config{User: s.layer.user, Entrypoint: append([]string{}, s.layer.entrypoint...), Labels: map[string]string{hostLabel: "", pidLabel: ""}}
	made, err := s.engine.api.ContainerCommit(ctx, s.control.id, client.ContainerCommitOptions{NoPause: true, Config: config})
	if err == nil {
		s.layer.image, s.layer.fingerprint = made.ID, fingerprint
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
		return slices.ContainsFunc(s.layer.mounts, func(m mount.Mount) bool { return hostpath.Holds(change.Path, m.Target) })
	})
	s.layer.changes = leaves(listed)
	names := lists.Map(listed, func(change container.FilesystemChange) string { return change.Path + "\x00" })
	if len(names) == 0 {
		return "", nil
	}
	slices.Sort(names)
	sum := sha256.New()
	list := strings.NewReader(strings.Join(names, ""))
	// stat's complaints name the files that were removed.
	_, err = s.engine.run(ctx, s.control.id, asRoot("/", `xargs -0 stat -c "$1" 2>&1`, statFormat), list, func(output io.Reader) error {
		_, err := io.Copy(sum, output)
		return err
	})
	return string(sum.Sum(nil)), err
}
