package gc

import (
	"io/fs"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// localFiles is what lies under local/.
type localFiles struct {
	spare, kept filetree.Amount
	spareDirs   []string
	trash       string
}

// surveyLocal counts what stays only for a folder, since it is no part of a bucket's size.
func surveyLocal(lab *notebook.Lab) (local localFiles, err error) {
	isSpare, err := machine.IsSpare(lab)
	if err != nil {
		return local, err
	}
	local.trash = lab.Local("trash")
	kept := measure(lab.Local(), func(dir string) bool {
		if !isSpare(dir) && dir != lab.Local("temporal") { // a run finds its place again from the records
			return dir == local.trash
		}
		local.spareDirs, local.spare = append(local.spareDirs, dir), local.spare.Plus(measure(dir, func(string) bool { return false }))
		return true
	})
	if lab.Bucket == nil {
		local.kept = kept
	}
	return local, nil
}

// measure passes over what it cannot read, such as a folder that an agent locked.
func measure(root string, skip func(dir string) bool) (total filetree.Amount) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && skip(path):
			return fs.SkipDir
		case entry.Type().IsRegular():
			if info, err := entry.Info(); err == nil && info.Size() > 0 {
				total = total.Plus(filetree.Amount{Files: 1, Bytes: info.Size()})
			}
		}
		return nil
	})
	return total
}
