package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/nightlab-dev/nightlab/activities/sandbox/internal/supervisor"
)

// Commands keep the file permissions of the user who runs nightlab. For root that
// would be every private file of the system, so those are put out of reach here.

// rootOwnedFolders says how each system folder that belongs to root is protected.
type rootOwnedFolders struct {
	ownerless []string // mounted so that root owns nothing in them
	private   []string // the files to cover in the others
}

// protectRootOwned does nothing for an ordinary user. It searches only the folders that
// cannot be mounted without owners, since a search of /usr takes a second or so.
func protectRootOwned(dirs []string, mount func(dir string) (*os.File, error)) (folders rootOwnedFolders) {
	for _, dir := range dirs {
		var stat syscall.Stat_t
		if os.Geteuid() != 0 || syscall.Stat(dir, &stat) != nil || stat.Uid != 0 {
			continue
		}
		if tree, err := mount(dir); err == nil {
			closeFiles(tree)
			folders.ownerless = append(folders.ownerless, dir)
		} else {
			folders.private = append(folders.private, findPrivate(dir)...)
		}
	}
	return folders
}

// mountWithoutOwners replaces the mounts of the ownerless folders, and returns the descriptors that the supervisor needs for them.
func (f rootOwnedFolders) mountWithoutOwners(mounts []supervisor.Mount) (trees []*os.File, err error) {
	for i, m := range mounts {
		if m.Kind != supervisor.ReadOnly || !slices.Contains(f.ownerless, m.Source) {
			continue
		}
		tree, err := mountOwnerless(m.Source)
		if err != nil {
			closeFiles(trees...)
			return nil, &fs.PathError{Op: "mount", Path: m.Source, Err: err}
		}
		mounts[i].Kind, mounts[i].Source = supervisor.Prepared, strconv.Itoa(supervisor.FirstExtraFile+len(trees))
		trees = append(trees, tree)
	}
	return trees, nil
}

// findPrivate lists what this user may read under dir but others may not.
func findPrivate(dir string) (private []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error { // the function returns no error
		if err != nil || entry.Type() == fs.ModeSymlink {
			return nil // what has vanished or cannot be read needs no cover
		}
		public := fs.FileMode(0o004)
		if entry.IsDir() {
			public = 0o001
		}
		if info, err := entry.Info(); err != nil || info.Mode()&public != 0 {
			return nil
		}
		if unix.Access(path, uint32(public)) == nil {
			private = append(private, path)
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return private
}
