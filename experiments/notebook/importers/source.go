package importers

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// ReadAll reads tables, other tools' files, and folders of those files. The
// entries' transcripts are put in spool. What is broken is listed, unless nothing else is there.
func ReadAll(ctx context.Context, paths []string, spool *notebook.Spool) (Source, error) {
	var source Source
	w := &walker{ctx: ctx, spool: spool, used: map[string]bool{}}
	for _, path := range paths {
		table, err := w.named(filepath.Clean(path))
		if err != nil {
			return Source{}, err
		}
		if !table {
			continue
		}
		read, err := Read(path)
		if err != nil && len(paths) == 1 {
			return Source{}, err
		}
		if err != nil {
			w.blame(path, err)
			continue
		}
		if source.Entries != nil {
			read.Entries = append(source.Entries, read.Entries...)
		}
		source.Entries, source.Notes = read.Entries, append(source.Notes, read.Notes...)
	}
	w.addTo(&source)
	if len(source.Entries) > 0 {
		return source, nil
	}
	if said := slices.Concat(source.Broken, source.Notes); len(said) > 0 {
		return Source{}, badinput.Errorf("nothing was imported:\n  %s", strings.Join(Shortened(said), "\n  "))
	}
	return Source{}, badinput.Errorf("%s holds no trials; name a table, or the results of lemans, Harbor, Inspect or mini-swe-agent, or ATIF trajectories", strings.Join(paths, ", "))
}

// named reads a path that the user gave, which may be a link. It leaves a table unread.
func (w *walker) named(path string) (table bool, err error) {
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
		w.blame(path, err)
		return false, nil
	}
	r, ok := readerOf(f)
	if !ok {
		return true, nil
	}
	return false, w.take(f, r)
}
