package workspace

import (
	"fmt"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Compare lists the files that differ between two snapshots, ignored ones too,
// by paths that begin with workspace/ or home/.
func Compare(store *filetree.Store, before, after filetree.ID, skip filetree.Skip) ([]filetree.Change, error) {
	return store.Compare(filetree.Root("", before), filetree.Root("", after), func(path string, isDir bool) bool {
		return path == tmpName || path == imageName || skip(path, isDir)
	})
}

// PutBack makes a path that Compare gave as it is in the prepared snapshot, with
// the current time so that build caches notice. No sandbox may be running.
func (w *Workspace) PutBack(path string) error {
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

// Restore is PutBack for paths inside the workspace.
func (w *Workspace) Restore(names []string) error {
	for _, name := range names {
		if err := w.PutBack(workspaceName + "/" + name); err != nil {
			return err
		}
	}
	return nil
}
