package environment

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// Sweep removes what cannot be used again: the temporary files and throwaway environments of dead processes,
// and all environments of earlier boots, whose files may not have reached the disk.
func Sweep(lab *notebook.Lab) error {
	root, err := bootDir(lab)
	if err != nil {
		return err
	}
	removeAbandoned(lab.Dir, lab.Files.ScratchDir(), os.TempDir())
	return errors.Join(
		removeUnless(filepath.Dir(root), func(name string) bool { return name == filepath.Base(root) }),
		removeUnless(filepath.Join(root, "scratch"), process.IsLive),
	)
}

// removeAbandoned ignores errors, since the temporary folder may hold other users' files.
func removeAbandoned(dirs ...string) {
	for _, dir := range dirs {
		paths, _ := process.Abandoned(dir)
		for _, path := range paths {
			_ = filetree.RemoveAll(path)
		}
	}
}

func removeUnless(dir string, keep func(name string) bool) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !keep(entry.Name()) {
			err = errors.Join(err, workspace.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}

// Clear removes the files of every environment whose name is under folder.
func (h *Host) Clear(folder string) error {
	return workspace.RemoveAll(filepath.Join(h.root, folder))
}

// Clear is Host.Clear for a process that has no Host yet.
func Clear(lab *notebook.Lab, folder string) error {
	root, err := bootDir(lab)
	if err != nil {
		return err
	}
	return workspace.RemoveAll(filepath.Join(root, folder))
}

// Below this much free space, a failure is blamed on the disk and not on the agent.
const (
	lowDisk   = 32 << 20
	lowInodes = 256
)

// ErrDiskFull means that a command may have lost a write.
var ErrDiskFull = errors.New("the disk that holds the lab is full")

// DiskFull returns ErrDiskFull if the disk that holds the environments has no room left.
func (h *Host) DiskFull() error { return diskFull(h.root) }

// DiskFull is Host.DiskFull for a process that has no Host.
func DiskFull(lab *notebook.Lab) error { return diskFull(lab.Dir) }

func diskFull(dir string) error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return err
	}
	if disk.Bavail*uint64(disk.Bsize) < lowDisk || disk.Files > 0 && disk.Ffree < lowInodes { // some file systems count no inodes
		return ErrDiskFull
	}
	return nil
}

// IsSpare returns a test for the folders under the lab's local/ that can be deleted while no
// Host is running. A suspended trial's workspace is not one of them.
func IsSpare(lab *notebook.Lab) (func(path string) bool, error) {
	root, err := bootDir(lab)
	return func(path string) bool {
		earlier := filepath.Dir(path) == filepath.Dir(root) && path != root
		return earlier || path == filepath.Join(root, "scratch") || path == lab.Local("cache")
	}, err
}

// Workspaces names the folder that holds the workspaces of unfinished trials.
// A trial that has lost its workspace goes back to its last snapshot.
func Workspaces(lab *notebook.Lab) (string, error) {
	root, err := bootDir(lab)
	return filepath.Join(root, "trials"), err
}

// ReleaseImages releases the lab's images for which expired is true. No Host may be running.
func ReleaseImages(ctx context.Context, lab *notebook.Lab, expired func(image string) bool) error {
	engine, err := docker.Connect(ctx)
	if err == nil {
		engine.Release(ctx, repository(lab), func(_, image string) bool { return expired(image) })
	}
	return err
}
