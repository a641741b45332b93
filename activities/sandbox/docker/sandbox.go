package docker

import (
	"cmp"
	"context"
	_ "embed" // the scripts that run in containers
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
)

// Container says what a backend's sandboxes are made from.
type Container struct {
	Image   string // an image that the engine has
	User    string // NAME, UID or either with :GROUP; empty for the image's
	Workdir string // where the workspace is; empty for the image's, else /workspace
	Limits  Limits
	// KeepImageFiles starts the workspace and /tmp with what the image has there. The
	// disk must be empty, and Save fills it.
	KeepImageFiles bool
}

// Backend makes sandboxes that are each a *Sandbox.
func (e *Engine) Backend(container Container) sandbox.Backend { return backend{e, container} }

type backend struct {
	engine    *Engine
	container Container
}

func (backend) Kind() string { return Kind }

func (backend) Overlays() bool { return false }

// Sandbox is a container. It works on its own copy of the disk's workspace and
// /tmp, which Fetch and Save bring back. The home is the image's.
type Sandbox struct {
	engine    *Engine
	container Container // with the image's defaults filled in
	env       []string
	control   *attachedContainer
	requestMu sync.Mutex   // held from a request to the first process until its answer
	startLock sync.RWMutex // read-locked to start a command, write-locked throughout a pause
	commands  atomic.Int64
	listeners sync.Map // of each *listener

	mirrors []*mirror // the workspace first
	state   imageState

	close func() error
}

//go:embed control.sh
var controlScript string

// ask sends a request to the first process. Any answer but an empty line is an error.
func (s *Sandbox) ask(words ...string) error {
	answer, err := s.request(words...)
	if answer != "" {
		return errors.New(answer)
	}
	return err
}

func (s *Sandbox) request(words ...string) (string, error) {
	s.requestMu.Lock()
	defer s.requestMu.Unlock()
	if _, err := fmt.Fprintln(s.control.link.Conn, strings.Join(words, " ")); err != nil {
		return "", sandbox.ErrEnded
	}
	return s.control.line()
}

// endedOr gives sandbox.ErrEnded if the container is gone, since that explains any error.
func (s *Sandbox) endedOr(err error) error { return cmp.Or(s.ask("ping"), err) }

// ProgramDir says where commands find the folder that Spec.Programs names.
func (*Sandbox) ProgramDir(name string) string { return path.Join(sandbox.ProgramsDir, name) }

// WhilePaused calls f with every process stopped. It uses signals, since a
// frozen container would not notice the death of this process.
func (s *Sandbox) WhilePaused(f func() error) (err error) {
	s.startLock.Lock()
	defer s.startLock.Unlock()
	if err := s.ask("signal", "STOP"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.ask("signal", "CONT")) }()
	return f()
}

// EndProcesses kills every process, and leaves the container for Save.
func (s *Sandbox) EndProcesses() error { return s.ask("signal", "KILL") }

// Close removes the container, with whatever has not been saved.
func (s *Sandbox) Close() error { return s.close() }

func (s *Sandbox) remove() (err error) {
	for open := range s.listeners.Range {
		err = errors.Join(err, open.(*listener).Close())
	}
	return errors.Join(err, s.control.close())
}

// Fetch brings the disk's workspace up to date, but for the paths to skip.
// Processes may be running.
func (s *Sandbox) Fetch(ctx context.Context, skip func(path string, isDir bool) bool) error {
	return s.explain(s.mirrors[0].pull(ctx, skip))
}

// Save brings the whole disk up to date, and gives the image that holds every
// other file. Processes must be paused or ended. Unless it is the image that the
// sandbox began with, the caller must Hold it, or the engine may prune it.
func (s *Sandbox) Save(ctx context.Context) (image string, err error) {
	for _, folder := range s.mirrors {
		if err := folder.pull(ctx, nil); err != nil {
			return "", s.explain(err)
		}
	}
	if err := s.commit(ctx); err != nil {
		return "", s.endedOr(fmt.Errorf("store the container's files: %w", err))
	}
	return s.state.image, nil
}
