// Package workspace keeps a trial's files on the host: the workspace, a private
// home and /tmp. A snapshot is a stored folder that holds all three.
//
// Reading files fails with filetree.ErrLimit once an agent has gone past one of
// filetree's limits. Removing them always works.
package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// The folders of a snapshot, which have the same names on the host.
const (
	workspaceName = "workspace"
	homeName      = "home"
	tmpName       = "tmp"
)

// imageName is a link in a container's snapshot. It names the image that holds
// every other file, the home among them.
const imageName = "image"

var folderNames = []string{workspaceName, homeName, tmpName}

// readyName is a link that marks a complete workspace: it is made last and removed first. Its target names the layout.
const readyName = "ready"

// Origin is where all the workspaces of a task start.
type Origin struct {
	Source   filetree.ID // the task's files
	Prepared filetree.ID // the snapshot taken after setup
	Ignore   []string    // gitignore patterns, beyond the workspace's own

	Container    tasks.Container // applies to the snapshots that name an image
	Requirements Requirements
}

// Requirements is what a task asks of every sandbox on its files.
type Requirements struct {
	Env     []tasks.Variable
	Boot    []tasks.Step
	Workdir string   // as in sandbox.Spec
	Roots   []string // the top-level folders that must be writable
}

// Workspace is one trial's files. It is not safe for concurrent use.
type Workspace struct {
	// Image is the container image of the snapshot that Create used. Snapshot records it again.
	Image string

	store    *filetree.Store
	dir      string
	prepared filetree.ID // the snapshot that it descends from
	layout   *layout
	disk     sandbox.Disk
	folders  map[string]*filetree.Checkout
	seen     filetree.Entry // the workspace when Changes last looked
}

// Disk says where the files lie, for a sandbox.
func (w *Workspace) Disk() sandbox.Disk { return w.disk }

// Ignored reports whether a path in the workspace is not the agent's work.
func (w *Workspace) Ignored(path string, isDir bool) bool { return w.layout.ignored(path, isDir) }

// Changes lists, in order, the paths whose content, existence, link target or
// executable bit changed since the last call, or else since Create or Reopen.
// It leaves out ignored files. The sandbox may be running.
func (w *Workspace) Changes() ([]string, error) {
	now, err := w.folders[workspaceName].Peek(w.layout.ignored)
	if err != nil {
		return nil, err
	}
	changes, err := w.store.Compare(w.seen, now, w.layout.ignored)
	if err != nil {
		return nil, err
	}
	w.seen = now
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths, nil
}

// Snapshot durably stores all the files, ignored ones too. The sandbox should
// be paused or closed.
func (w *Workspace) Snapshot() (filetree.ID, error) { return snapshot(w.store, w.folders, w.Image) }

// snapshot stores the given folders, and leaves the others empty.
func snapshot(store *filetree.Store, folders map[string]*filetree.Checkout, image string) (filetree.ID, error) {
	return store.Write(func(batch *filetree.Batch) (_ filetree.ID, err error) {
		var entries []filetree.Entry
		for _, name := range folderNames {
			var id filetree.ID
			if folder := folders[name]; folder != nil {
				if id, err = folder.Save(batch); err != nil {
					return "", fmt.Errorf("snapshot %s: %w", name, err)
				}
			}
			entries = append(entries, filetree.Root(name, id))
		}
		if image != "" {
			entries = append(entries, imageEntry(image))
		}
		return batch.Folder(entries)
	})
}

// ClearTmp empties /tmp.
func (w *Workspace) ClearTmp() error { return filetree.Empty(w.disk.Tmp) }

// Remove deletes the files. No sandbox may be running.
func (w *Workspace) Remove() error { return RemoveAll(w.dir) }

// RemoveAll deletes a workspace's folder, or any other, whatever was left in it.
func RemoveAll(dir string) error {
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		_ = os.Remove(filepath.Join(dir, readyName)) // an error that matters comes up again below
	}
	return filetree.RemoveAll(dir)
}

// Compare lists the files that differ between two snapshots, ignored ones too,
// by paths that begin with workspace/ or home/.
func Compare(store *filetree.Store, before, after filetree.ID, skip filetree.Skip) ([]filetree.Change, error) {
	return store.Compare(filetree.Root("", before), filetree.Root("", after), func(path string, isDir bool) bool {
		return path == tmpName || path == imageName || path == installedName || skip(path, isDir)
	})
}

// Walk visits the files of a snapshot, by paths that begin with workspace/ or home/.
func Walk(store *filetree.Store, snapshot filetree.ID, visit func(path string, file filetree.Entry) error) error {
	return store.Walk(snapshot, func(path string, entry filetree.Entry) (bool, error) {
		if entry.Kind != filetree.File {
			return path != installedName, nil
		}
		return false, visit(path, entry)
	})
}

// RestorePath resets a path from Compare to its state in the prepared snapshot. The file gets
// the current time, so that build caches notice. No sandbox may be running.
func (w *Workspace) RestorePath(path string) error {
	folder, name, _ := strings.Cut(path, "/")
	prepared, err := w.store.Sub(w.prepared, folder)
	if err == nil {
		err = w.folders[folder].Restore(name, prepared)
	}
	if err != nil {
		return fmt.Errorf("restore %q: %w", name, err)
	}
	return nil
}

// Restore is RestorePath for paths inside the workspace.
func (w *Workspace) Restore(names []string) error {
	for _, name := range names {
		if err := w.RestorePath(workspaceName + "/" + name); err != nil {
			return err
		}
	}
	return nil
}
