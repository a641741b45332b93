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

	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

const maxFolderDepth = 64

// walker gathers the trials of files and folders.
type walker struct {
	ctx   context.Context
	spool *imports.Spool
	read  []fileResult
	used  map[string]bool // the files that are parts of another's trial
	total int
}

// fileResult is the result of reading one file.
type fileResult struct {
	path          string
	entries       []startedEntry
	notes, broken []string
}

type startedEntry struct {
	imports.Entry
	started   time.Time
	restartOf string
}

func (w *walker) markBroken(path string, err error) {
	w.read = append(w.read, fileResult{path: path, broken: []string{fmt.Sprintf("%s: %v", path, err)}})
}

// walk reads a folder and those below it. It follows no link to a folder.
func (w *walker) walk(dir string, depth int) error {
	folder, err := os.OpenRoot(dir)
	if err != nil {
		w.markBroken(dir, err)
		return nil
	}
	defer func() { _ = folder.Close() }()
	names, err := fs.ReadDir(folder.FS(), ".")
	if depth > maxFolderDepth {
		err = fmt.Errorf("folders are nested over %d deep", maxFolderDepth)
	}
	if err != nil {
		w.markBroken(dir, err)
		return nil
	}
	names = slices.DeleteFunc(names, skipped)
	slices.SortStableFunc(names, func(a, b fs.DirEntry) int { return rank(a) - rank(b) })
	for _, name := range names {
		path, whole := filepath.Join(dir, name.Name()), false
		if name.IsDir() {
			err = w.walk(path, depth+1)
		} else {
			whole, err = w.tryFile(&file{folder: folder, name: name.Name(), path: path})
		}
		if whole || err != nil {
			return err
		}
	}
	return nil
}

// skipped is true for hidden files, such as a lab, for dependencies, and for the folder where lemans puts replaced trials.
func skipped(name fs.DirEntry) bool {
	return strings.HasPrefix(name.Name(), ".") || name.Name() == "_trash" || name.Name() == "node_modules"
}

// rank sorts first the files that may represent their whole folder.
func rank(name fs.DirEntry) int {
	if i := slices.IndexFunc(readers, func(r reader) bool { return r.record == name.Name() }); i >= 0 {
		return i
	}
	return len(readers)
}

// tryFile tries a file that was discovered in a folder. An unreadable one is reported only if
// its name suggests results. whole is true if the file represents its whole folder.
func (w *walker) tryFile(f *file) (whole bool, err error) {
	err = f.sniff()
	if r, ok := readerOf(f); ok && err == nil {
		if r.record != "" && f.name != r.record && strings.Contains(f.name, ".orig.") {
			return false, nil
		}
		return r.record == f.name, w.readFile(f, r)
	}
	ending := filepath.Ext(f.name)
	if err == nil && ending == ".json" && (f.name == resultFile || f.json.Exists() || f.head == "") {
		err = validJSON(f.json.Raw)
	}
	if err == nil || ending != ".json" && ending != ".eval" {
		return false, w.ctx.Err()
	}
	w.markBroken(f.path, err)
	return f.name == resultFile && !holdsRecords(f.folder), nil
}

// holdsRecords reports whether a folder is a job's, with trials in its subfolders.
func holdsRecords(folder *os.Root) bool {
	below, _ := fs.Glob(folder.FS(), "*/result.json") // the only error is a bad pattern
	return len(below) > 0
}

func readerOf(f *file) (reader, bool) {
	if i := slices.IndexFunc(readers, func(r reader) bool { return r.recognizes(f) }); i >= 0 {
		return readers[i], true
	}
	return reader{}, false
}

// readFile reads a file. Problems with the file are recorded; a returned error ends the whole import.
func (w *walker) readFile(f *file, r reader) (failure error) {
	got := fileResult{path: f.path}
	err := r.read(f, func(t trial) {
		entry, details, err := t.finish()
		if err != nil {
			f.fault(err)
			return
		}
		if entry.Origin = f.path; details != nil && failure == nil {
			entry.Details, failure = w.spool.Add(details)
		}
		got.entries = append(got.entries, startedEntry{entry, t.started, t.restartOf})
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
	if w.total > imports.MaxTrials {
		return badinput.Errorf("there are over %d trials; import parts under different names", imports.MaxTrials)
	}
	return errors.Join(failure, w.ctx.Err())
}

// addTo adds the trials in order of their start. It skips files that turned out to be parts of other trials.
func (w *walker) addTo(source *Source) {
	var all []*startedEntry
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
	slices.SortStableFunc(all, func(a, b *startedEntry) int { return a.started.Compare(b.started) })
	source.Entries = slices.Grow(source.Entries, len(all))
	for _, entry := range all {
		source.Entries = append(source.Entries, entry.Entry)
		if entry.restartOf != "" && ids[entry.restartOf] {
			source.Notes = append(source.Notes, fmt.Sprintf("warning: %s restarts %s, which is imported too; the work that they share counts twice", entry.Origin, entry.restartOf))
		}
	}
}

// readNamed reads a path that the user gave, following links. If it is a table, it only reports that.
func (w *walker) readNamed(path string) (table bool, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return false, badinput.Errorf("%s: there is no such file or folder that you can read; check the path", path)
	}
	if info.IsDir() {
		return false, w.walk(path, 0)
	}
	if !info.Mode().IsRegular() {
		return true, nil // a pipe
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false, err
	}
	folder, err := os.OpenRoot(filepath.Dir(target))
	if err != nil {
		return false, badinput.Errorf("%s: %w", path, err)
	}
	defer func() { err = errors.Join(err, folder.Close()) }()
	f := &file{folder: folder, name: filepath.Base(target), path: path}
	if err := f.sniff(); err != nil {
		w.markBroken(path, err)
		return false, nil
	}
	r, ok := readerOf(f)
	if !ok {
		return true, nil
	}
	return false, w.readFile(f, r)
}
