package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/nightlab-dev/nightlab/activities/sandbox/internal/supervisor"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// nativePaths is where the folders are in every native sandbox.
var nativePaths = folderPaths{workspace: "/workspace", home: "/home/sandbox", tmp: "/tmp", checks: "/checks"}

// Native returns the backend built on Linux namespaces. The first call tries
// it; if this machine cannot run it, the error names the cause and the fix.
func Native() (Backend, error) {
	backend, err := probeOnce()
	if err != nil {
		return nil, err
	}
	return backend, nil
}

var probeOnce = sync.OnceValues(func() (*native, error) {
	n := newNative(findToolchain(os.Getenv), "/etc")
	if err := n.probe(); err != nil {
		return nil, explainUnavailable(err, readProc)
	}
	return n, nil
})

type native struct {
	host       *host
	overlayErr error // why overlays do not work
}

func newNative(tools toolchain, configDir string) *native {
	return &native{host: newHost(tools, configDir)}
}

func (*native) Kind() string { return "native" }

func (n *native) Overlays() bool { return n.overlayErr == nil }

func (n *native) Start(ctx context.Context, spec Spec) (Sandbox, error) {
	if spec.usesOverlays() && !n.Overlays() {
		return nil, fmt.Errorf("overlays do not work on this machine: %w", n.overlayErr)
	}
	attr, err := namespaces(spec.Network)
	if err != nil {
		return nil, err
	}
	view, err := n.host.view(spec)
	if err != nil {
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	bash, err := findBash(view.path)
	if err != nil {
		return nil, err
	}
	if err := emptyWorkFolders(view.mounts); err != nil {
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	at := nativePaths
	at.workspace = spec.workdir()
	if spec.Checks == "" {
		at.checks = ""
	}
	programs := map[string]string{}
	for name := range spec.Programs {
		programs[name] = filepath.Join(ProgramsDir, name)
	}
	trees, err := n.host.rootOwned.mountWithoutOwners(view.mounts)
	if err != nil {
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	defer closeFiles(trees...)
	limits := spec.Limits.WithDefaults()
	return sessionConfig{
		limits:   limits,
		writable: spec.writableDirs(),
		programs: programs,
		attr:     attr,
		files:    trees,
		isolate:  append([]string{strconv.Itoa(os.Geteuid()), strconv.Itoa(os.Getegid())}, supervisor.EncodeMounts(append(limits.Mounts(), view.mounts...))...),
		dir:      at.workspace,
		env:      append(baseEnv(at, view.path, spec), n.host.env...),
		bash:     bash,
		cleanUp:  func() error { return emptyWorkFolders(view.mounts) },
	}.start(ctx)
}

// emptyWorkFolders removes the folder that an overlay makes for itself. A
// volatile one cannot be used again, and its mode 000 would stop a plain delete.
func emptyWorkFolders(mounts []supervisor.Mount) error {
	for _, m := range mounts {
		if m.Kind != supervisor.Overlay {
			continue
		}
		scratch := filepath.Join(m.Work, "work")
		err := filepath.WalkDir(scratch, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			}
			return os.Chmod(path, 0o700)
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := os.RemoveAll(scratch); err != nil {
			return err
		}
	}
	return nil
}

// probe starts one sandbox with an overlay, and another without if that fails.
func (n *native) probe() error {
	return withScratch(func(plain Spec, overlay Folder) error {
		layered := plain
		layered.Workspace = overlay
		// Removing a folder of the lower layer needs extended attributes, which some disks lack.
		n.overlayErr = n.try(layered, "rm -r folder && mkdir folder")
		if n.overlayErr == nil {
			return nil
		}
		return n.try(plain, "true")
	})
}

// withScratch calls f with empty temporary folders, and an overlay whose lower layer holds "folder".
func withScratch(f func(plain Spec, overlay Folder) error) (err error) {
	root, err := os.MkdirTemp("", process.ScratchPrefix())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(root)) }()
	for _, name := range []string{"workspace", "home", "tmp", "upper", "work", "lower/folder"} {
		if err := os.MkdirAll(filepath.Join(root, name), 0o700); err != nil {
			return err
		}
	}
	return f(
		Spec{Disk: Disk{Workspace: Folder{Dir: root + "/workspace"}, Home: Folder{Dir: root + "/home"}, Tmp: root + "/tmp"}},
		Folder{Dir: root + "/upper", Lower: root + "/lower", Work: root + "/work"},
	)
}

// try runs one script in a new sandbox, and treats a non-zero exit code as an error.
func (n *native) try(spec Spec, script string) error {
	box, err := n.Start(context.Background(), spec)
	if err != nil {
		return err
	}
	_, err = runChecked(context.Background(), box, Command{Script: script})
	return errors.Join(err, box.Close())
}
