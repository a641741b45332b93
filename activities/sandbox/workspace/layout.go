package workspace

import (
	"cmp"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// A smaller folder is quicker to copy than to mount.
const (
	largeEntries = 200
	largeBytes   = 16 << 20
)

// layout is what the workspaces of one Origin have in common.
type layout struct {
	name     string
	lowers   map[string]filetree.ID // the shared part of each folder that has one
	ignored  filetree.Skip
	mirrored bool // commands work on a container's copy of the files
}

func newLayout(store *filetree.Store, origin Origin, overlays bool) (_ *layout, err error) {
	l := &layout{lowers: map[string]filetree.ID{}}
	if l.ignored, err = ignoreRules(store, origin); err != nil {
		return nil, err
	}
	image, err := ImageOf(store, origin.Prepared)
	if err != nil {
		return nil, err
	}
	if l.mirrored = image != ""; overlays && !l.mirrored {
		top, err := store.List(origin.Prepared)
		if err != nil {
			return nil, err
		}
		installed := filetree.Find(top, installedName).ID()
		for name, source := range map[string]filetree.ID{workspaceName: origin.Source, homeName: ""} {
			folder, err := store.Sub(cmp.Or(installed, origin.Prepared), name)
			if err != nil {
				return nil, err
			}
			lower, err := largeFolders(store, folder, source)
			if err != nil {
				return nil, err
			}
			if lower != "" {
				l.lowers[name] = lower
			}
		}
	}
	l.name = string(origin.Prepared) + "-" + digest.Of(l.lowers)
	return l, nil
}

// installedName is a folder in a prepared snapshot: the dependencies that its setup started from.
const installedName = "installed"

// Sharing records in a prepared snapshot the dependencies that it was built on, so that the workspaces of all tasks with those
// dependencies share one copy. It records nothing if setup removed one of their files, since restoring a path would bring it back.
func Sharing(store *filetree.Store, prepared, installed filetree.ID) (filetree.ID, error) {
	changes, err := Compare(store, installed, prepared, func(path string, _ bool) bool { return path == workspaceName+"/.git" })
	if err != nil || slices.ContainsFunc(changes, func(change filetree.Change) bool { return change.After.Kind == 0 }) {
		return prepared, err
	}
	entries, err := store.List(prepared)
	if err != nil {
		return "", err
	}
	return store.Write(func(batch *filetree.Batch) (filetree.ID, error) {
		return batch.Folder(append(slices.Clone(entries), filetree.Root(installedName, installed)))
	})
}

// largeFolders stores the large top-level folders that the source does not have, for workspaces to share.
//
// A large folder inside a source folder is copied instead. An unprivileged overlay cannot
// rename a folder that is partly in its lower layer, and a separate mount could not be
// removed, so either way of sharing it would change what commands do.
func largeFolders(store *filetree.Store, folder, source filetree.ID) (filetree.ID, error) {
	entries, err := store.List(folder)
	if err != nil {
		return "", err
	}
	sources, err := store.List(source)
	if err != nil {
		return "", err
	}
	var shared []filetree.Entry
	for _, e := range entries {
		if filetree.Find(sources, e.Name).Kind != 0 {
			continue
		}
		large, err := isLarge(store, e.ID())
		if err != nil {
			return "", err
		}
		if large {
			shared = append(shared, e)
		}
	}
	if len(shared) == 0 {
		return "", nil
	}
	return store.Write(func(batch *filetree.Batch) (filetree.ID, error) { return batch.Folder(shared) })
}

func isLarge(store *filetree.Store, folder filetree.ID) (large bool, err error) {
	var entries, bytes int64
	err = store.Walk(folder, func(_ string, e filetree.Entry) (bool, error) {
		entries, bytes = entries+1, bytes+e.Size
		large = entries >= largeEntries || bytes >= largeBytes
		return !large, nil
	})
	return large, err
}
