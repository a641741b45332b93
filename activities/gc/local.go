package gc

import (
	"io/fs"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// localFiles is what lies under local/, and the drafts of dead processes.
type localFiles struct {
	spare, kept filetree.Amount
	sparePaths  []string
	trash       string

	workspaces    filetree.Amount // of unfinished trials
	workspacesDir string
}

// surveyLocal measures the local files. It counts those that stay only for a folder lab, since they are no part of a bucket's size.
func surveyLocal(lab *notebook.Lab) (local localFiles, err error) {
	isSpare, err := environment.IsSpare(lab)
	if err != nil {
		return local, err
	}
	if local.workspacesDir, err = environment.Workspaces(lab); err != nil {
		return local, err
	}
	local.workspaces = measure(local.workspacesDir, skipNothing)
	local.trash = lab.Local("trash")
	kept := measure(lab.Local(), func(dir string) bool {
		if !isSpare(dir) && dir != lab.Local("temporal") { // a run can rebuild Temporal's state from the records
			return dir == local.trash || dir == local.workspacesDir
		}
		local.addSpare(dir)
		return true
	})
	if lab.Bucket == nil {
		local.kept = kept
	}
	// A process that was killed while it stored a snapshot may have left most of one.
	for _, dir := range []string{lab.Dir, lab.Files.ScratchDir()} {
		drafts, err := process.Abandoned(dir)
		if err != nil {
			return local, err
		}
		local.addSpare(drafts...)
	}
	return local, nil
}

func (l *localFiles) addSpare(paths ...string) {
	for _, path := range paths {
		l.sparePaths, l.spare = append(l.sparePaths, path), l.spare.Plus(measure(path, skipNothing))
	}
}

func skipNothing(string) bool { return false }

// measure skips what it cannot read, such as a folder that an agent locked.
func measure(root string, skip func(dir string) bool) (total filetree.Amount) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && skip(path):
			return fs.SkipDir
		case entry.Type().IsRegular():
			if info, err := entry.Info(); err == nil && info.Size() > 0 {
				total = total.Plus(filetree.Amount{Files: 1, Bytes: filetree.SizeWithoutHoles(info)})
			}
		}
		return nil
	})
	return total
}
