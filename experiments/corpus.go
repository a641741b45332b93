package experiments

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// ImportCorpus stores a folder of documentation. It leaves out the private
// paths, and every task and experiment below the folder, listed or not.
func ImportCorpus(ctx context.Context, store *filetree.Store, dir string, private []string) (filetree.ID, error) {
	root, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", fmt.Errorf("there is no folder %s; name one, relative to this file", dir)
	}
	private = slices.Clone(private)
	for i, path := range private {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			private = append(private, target)
		}
		if private[i], err = filepath.Abs(path); err != nil {
			return "", err
		}
	}
	for above := root; above != filepath.Dir(above); above = filepath.Dir(above) {
		if _, isTask := taskAt(above, ""); isTask || slices.Contains(private, above) {
			return "", fmt.Errorf(`%s is part of a task or a lab, which hold answers; move the docs out, or take a workspace's own with "sandbox: [PATH]"`, dir)
		}
	}
	below, err := answersBelow(root)
	if err != nil {
		return "", err
	}
	return store.Import(ctx, filetree.Source{Dir: root, All: true, Exclude: append(private, below...)})
}

// answersBelow finds the tasks and experiments under root, and the files that they name.
func answersBelow(root string) (found []string, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || !entry.IsDir():
			return err
		case entry.Name() == ".git" || entry.Name() == ".nightlab":
			return fs.SkipDir
		}
		if task, isTask := taskAt(path, ""); isTask {
			found = append(found, path)
			if file, err := task.format.Read(path, ""); err == nil {
				found = append(found, file.Private()...)
			}
			return fs.SkipDir
		}
		found = append(found, experimentsIn(path)...)
		return nil
	})
	return found, err
}
