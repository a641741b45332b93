package importers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

const maxFolderDepth = 64

// walker gathers the trials of files and folders.
type walker struct {
	ctx   context.Context
	spool *notebook.Spool
	read  []reading
	used  map[string]bool // the files that are parts of another's trial
	total int
}

// reading is what one file gave.
type reading struct {
	path          string
	entries       []dated
	notes, broken []string
}

type dated struct {
	notebook.Entry
	started   time.Time
	restartOf string
}

func (w *walker) blame(path string, err error) {
	w.read = append(w.read, reading{path: path, broken: []string{fmt.Sprintf("%s: %v", path, err)}})
}

// walk reads a folder and those below it. It follows no link to a folder.
func (w *walker) walk(dir string, depth int) error {
	folder, err := os.OpenRoot(dir)
	if err != nil {
		w.blame(dir, err)
		return nil
	}
	defer func() { _ = folder.Close() }()
	names, err := fs.ReadDir(folder.FS(), ".")
	if depth > maxFolderDepth {
		err = fmt.Errorf("folders are nested over %d deep", maxFolderDepth)
	}
	if err != nil {
		w.blame(dir, err)
		return nil
	}
	names = slices.DeleteFunc(names, passedOver)
	slices.SortStableFunc(names, func(a, b fs.DirEntry) int { return rank(a) - rank(b) })
	for _, name := range names {
		path, whole := filepath.Join(dir, name.Name()), false
		if name.IsDir() {
			err = w.walk(path, depth+1)
		} else {
			whole, err = w.found(&file{folder: folder, name: name.Name(), path: path})
		}
		if whole || err != nil {
			return err
		}
	}
	return nil
}

// passedOver names hidden files, such as a lab, and where lemans puts the trials that it ran again.
func passedOver(name fs.DirEntry) bool {
	return strings.HasPrefix(name.Name(), ".") || name.Name() == "_trash" || name.Name() == "node_modules"
}

// rank puts first the files that may stand for their whole folder.
func rank(name fs.DirEntry) int {
	if i := slices.IndexFunc(readers, func(r reader) bool { return r.record == name.Name() }); i >= 0 {
		return i
	}
	return len(readers)
}

// found tries a file that nobody named, so it is broken only if its name promises
// results. It reports whether the file stands for its whole folder.
func (w *walker) found(f *file) (whole bool, err error) {
	err = f.sniff()
	if r, ok := readerOf(f); ok && err == nil {
		if r.record != "" && f.name != r.record && strings.Contains(f.name, ".orig.") {
			return false, nil
		}
		return r.record == f.name, w.take(f, r)
	}
	ending := filepath.Ext(f.name)
	if err == nil && ending == ".json" && (f.name == resultFile || f.json.Exists() || f.head == "") {
		err = validJSON(f.json.Raw)
	}
	if err == nil || ending != ".json" && ending != ".eval" {
		return false, w.ctx.Err()
	}
	w.blame(f.path, err)
	return f.name == resultFile && !holdsRecords(f.folder), nil
}

// holdsRecords tells a job's folder, whose trials are below it, from a trial's.
func holdsRecords(folder *os.Root) bool {
	below, _ := fs.Glob(folder.FS(), "*/result.json") // the only error is a bad pattern
	return len(below) > 0
}

func readerOf(f *file) (reader, bool) {
	for _, r := range readers {
		if r.claims(f) {
			return r, true
		}
	}
	return reader{}, false
}

// take reads a file. Its error is the import's, and never the file's.
func (w *walker) take(f *file, r reader) (failure error) {
	got := reading{path: f.path}
	err := r.read(f, func(t trial) {
		entry, details, err := t.finish()
		if err != nil {
			f.fault(err)
			return
		}
		if entry.Origin = f.path; details != nil && failure == nil {
			entry.Details, failure = w.spool.Add(details)
		}
		got.entries = append(got.entries, dated{entry, t.started, t.restartOf})
	})
	if err != nil {
		f.fault(err)
	}
	for _, fault := range f.faults {
		got.broken = append(got.broken, fmt.Sprintf("%s: %v", f.path, fault))
	}
	for _, name := range f.used {
		if len(got.entries) > 0 && name != f.name {
			w.used[filepath.Join(filepath.Dir(f.path), name)] = true
		}
	}
	got.notes = f.notes
	w.read, w.total = append(w.read, got), w.total+len(got.entries)
	if w.total > notebook.MaxImportedTrials {
		return badinput.Errorf("there are over %d trials; import parts under different names", notebook.MaxImportedTrials)
	}
	return errors.Join(failure, w.ctx.Err())
}

// addTo leaves out the files that proved to be parts of others, and orders the trials by their start.
func (w *walker) addTo(source *Source) {
	var all []*dated
	ids := map[string]bool{}
	for _, got := range w.read {
		if w.used[got.path] {
			continue
		}
		source.Notes, source.Broken = append(source.Notes, got.notes...), append(source.Broken, got.broken...)
		for i := range got.entries {
			all, ids[got.entries[i].Source.ID] = append(all, &got.entries[i]), true
		}
	}
	slices.SortStableFunc(all, func(a, b *dated) int { return a.started.Compare(b.started) })
	source.Entries = slices.Grow(source.Entries, len(all))
	for _, entry := range all {
		source.Entries = append(source.Entries, entry.Entry)
		if entry.restartOf != "" && ids[entry.restartOf] {
			source.Notes = append(source.Notes, fmt.Sprintf("warning: %s restarts %s, which is imported too; the work that they share counts twice", entry.Origin, entry.restartOf))
		}
	}
}
