package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

const (
	defaultWorkdir = "/workspace"
	tmpDir         = "/tmp"
	fallbackHome   = "/home/sandbox" // for a user who may not write to their own
	checksDir      = "/checks"
)

// requiredPrograms are the programs, beside bash, that nightlab itself runs in a container.
var requiredPrograms = []string{"cat", "chmod", "chown", "find", "head", "mkdir", "stat", "tar", "xargs"}

func (b backend) Start(ctx context.Context, spec sandbox.Spec) (sandbox.Sandbox, error) {
	s, err := b.engine.newSandbox(ctx, b.container, spec)
	if err != nil {
		return nil, err
	}
	if err := s.launch(ctx, spec); err != nil {
		return nil, err
	}
	// Requests to the first process take no context, so closing the sandbox interrupts them.
	defer context.AfterFunc(ctx, func() { _ = s.Close() })()
	if err := s.populate(ctx, spec); err != nil {
		return nil, errors.Join(cmp.Or(ctx.Err(), err), s.Close())
	}
	return s, nil
}

// newSandbox works out the settings that need no container.
func (e *Engine) newSandbox(ctx context.Context, c Container, spec sandbox.Spec) (*Sandbox, error) {
	image, err := e.inspect(ctx, c.Image)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{engine: e, state: imageState{base: image.ID, image: image.ID, user: image.Config.User, entrypoint: image.Config.Entrypoint}}
	s.close = sync.OnceValue(s.remove)
	c.User = cmp.Or(c.User, image.Config.User, root)
	if c.Workdir = path.Join("/", cmp.Or(c.Workdir, image.Config.WorkingDir)); c.Workdir == "/" {
		c.Workdir = defaultWorkdir
	}
	s.container, s.mirrors = c, []*mirror{newMirror(s, spec.Workspace.Dir, c.Workdir)}
	if !hostpath.Holds(tmpDir, c.Workdir) {
		s.mirrors = append(s.mirrors, newMirror(s, spec.Tmp, tmpDir))
	}
	s.env = []string{"TERM=dumb", "PAGER=cat", "GIT_EDITOR=true", "TMPDIR=" + tmpDir}
	if spec.Checks != "" {
		s.env = append(s.env, "CHECKS="+checksDir)
	}
	return s, nil
}

func (s *Sandbox) launch(ctx context.Context, spec sandbox.Spec) error {
	mounts, err := s.mounts(ctx, spec)
	if err != nil {
		return err
	}
	s.state.mounts = mounts
	host := container.HostConfig{Mounts: mounts, NetworkMode: "none"}
	if spec.Network {
		host.NetworkMode = "default"
	}
	host.Resources, _ = s.engine.resources(s.container.Limits)
	config := container.Config{Image: s.state.image, Hostname: "sandbox", Entrypoint: bash(controlScript)}
	// The name follows from the workspace, so a retried start replaces the first container.
	name := "nightlab-" + digest.Of([]string{s.engine.hostname, spec.Workspace.Dir})[:16]
	s.control, err = s.engine.launch(ctx, name, config, host)
	if err != nil && strings.Contains(err.Error(), "executable file not found") {
		return missingPrograms("bash")
	}
	return err
}

// bash runs one of nightlab's own scripts, without the image's BASH_ENV.
func bash(script string, args ...string) []string {
	return append([]string{"bash", "-p", "-c", script, "nightlab"}, args...)
}

// ErrUnusableImage is wrapped by the error for an image that cannot be had or used.
var ErrUnusableImage = errors.New("the image cannot be used")

func missingPrograms(lacking ...string) error {
	return fmt.Errorf("%w: it has no %s on its PATH; add a Dockerfile that installs what is missing", ErrUnusableImage, strings.Join(lacking, ", "))
}

// mounts puts in volumes the folders that must stay out of saved images. Unlike
// an image's layers, a volume also lets any folder be renamed.
func (s *Sandbox) mounts(ctx context.Context, spec sandbox.Spec) ([]mount.Mount, error) {
	var mounts []mount.Mount
	for _, folder := range s.mirrors {
		mounts = append(mounts, volume("", folder.inside, s.container.KeepImageFiles))
	}
	if spec.Checks != "" {
		mounts = append(mounts, volume("", checksDir, false))
	}
	shown := map[string]string{}
	for _, dir := range spec.ReadOnly {
		shown[dir] = dir
	}
	for name, dir := range spec.Programs {
		shown[s.ProgramDir(name)] = dir
	}
	for _, inside := range slices.Sorted(maps.Keys(shown)) {
		name, err := s.engine.sharedVolume(ctx, s.state.image, shown[inside], spec.HiddenInCopy())
		if err != nil {
			return nil, fmt.Errorf("copy %s to the Docker engine: %w", shown[inside], err)
		}
		shared := volume(name, inside, false)
		shared.ReadOnly = true
		mounts = append(mounts, shared)
	}
	return mounts, nil
}

// volume is removed with its container, unless it has a name.
func volume(name, inside string, fromImage bool) mount.Mount {
	return mount.Mount{Type: mount.TypeVolume, Source: name, Target: inside, VolumeOptions: &mount.VolumeOptions{NoCopy: !fromImage}}
}

// populate checks the running container, and copies the host's folders into it.
func (s *Sandbox) populate(ctx context.Context, spec sandbox.Spec) error {
	lacking, err := s.request(append([]string{"lacking"}, requiredPrograms...)...)
	if err != nil {
		return fmt.Errorf("%w: its bash ends at once; is the image made for %s?", ErrUnusableImage, s.engine.info.Architecture)
	}
	if lacking != "" {
		return missingPrograms(strings.Fields(lacking)...)
	}
	if s.container.KeepImageFiles {
		return nil
	}
	user, err := s.resolveUser(ctx)
	if err != nil {
		return err
	}
	if err := s.ask("chown", user.String(), s.container.Workdir); err != nil {
		return err
	}
	if len(s.mirrors) > 1 {
		if err := s.ask("chmod", "1777", tmpDir); err != nil {
			return err
		}
	}
	for _, folder := range s.mirrors {
		if err := folder.push(ctx, user); err != nil {
			return err
		}
	}
	if spec.Checks == "" {
		return nil
	}
	return s.engine.upload(ctx, s.control.id, checksDir, archive{dir: spec.Checks})
}

// resolveUser asks the container for its user's ids, which only its files define,
// and makes sure that the user has a writable home.
func (s *Sandbox) resolveUser(ctx context.Context) (user owner, err error) {
	if s.container.User == root {
		return owner{}, nil
	}
	var reply []byte
	var hasHome bool
	options := client.ExecCreateOptions{User: s.container.User, WorkingDir: "/", Cmd: bash(`echo "$UID $GROUPS"; [ -w "$HOME" ] && echo true || echo false`)}
	_, err = s.engine.run(ctx, s.control.id, options, nil, func(output io.Reader) (err error) {
		reply, err = io.ReadAll(io.LimitReader(output, 1<<10))
		return err
	})
	if _, scanErr := fmt.Sscan(string(reply), &user.uid, &user.gid, &hasHome); err != nil || scanErr != nil {
		return user, s.endedOr(errors.Join(fmt.Errorf("%w: it cannot run as user %q: %s", ErrUnusableImage, s.container.User, strings.TrimSpace(string(reply))), err))
	}
	if hasHome {
		return user, nil
	}
	s.env = append(s.env, "HOME="+fallbackHome)
	return user, s.ask("home", user.String(), fallbackHome)
}
