package filetree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nightlab-dev/nightlab/internal/secrets"
)

// Skip reports whether to leave out a slash-separated path, and all below it.
type Skip func(path string, isDir bool) bool

// scan is one reading of a host folder.
type scan struct {
	ctx   context.Context
	store *Store
	batch *Batch // nil to hash without storing
	skip  Skip   // may be nil
	// known is nil for the user's own folders, whose permissions are left alone.
	known     knownFiles
	enter     func(d hostDir, path string) error // if set, called before a folder is read
	normalise bool
	dropEmpty bool

	started time.Time
	tally   Tally
}

// run reads dir as it appears when laid over lower.
func (s *scan) run(dir string, lower ID) (Entry, error) {
	s.started = time.Now()
	stat, err := cwd.stat(dir)
	if err != nil {
		return Entry{}, err
	}
	root := Entry{Name: dir, Kind: Folder}
	err = s.readable(cwd, dir, &stat, 0o500, func() error { return s.folder(cwd, &root, &stat, "", lower, 0) })
	return root, err
}

func (s *scan) readable(parent hostDir, name string, stat *unix.Stat_t, need uint32, f func() error) error {
	if s.known == nil {
		return f()
	}
	return parent.unlocked(name, stat, need, f)
}

func (s *scan) folder(parent hostDir, e *Entry, stat *unix.Stat_t, path string, lower ID, depth int) error {
	var entries []Entry
	err := parent.within(e.Name, func(d hostDir) (err error) {
		entries, err = s.list(d, stat, path, lower, depth)
		return err
	})
	if err != nil || len(entries) == 0 {
		return err
	}
	if s.batch == nil {
		e.Ref, e.children = hashOf(encode(entries)), entries
		return nil
	}
	e.Ref, err = s.batch.addBytes(encode(entries))
	return err
}

func (s *scan) list(d hostDir, stat *unix.Stat_t, path string, lower ID, depth int) ([]Entry, error) {
	if s.enter != nil {
		if err := s.enter(d, path); err != nil {
			return nil, err
		}
	}
	below, err := s.showingThrough(d, lower)
	if err != nil {
		return nil, err
	}
	names, err := s.names(d, stat, path)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, len(names)+len(below))
	for _, name := range names {
		e, err := s.entry(d, name, join(path, name), Find(below, name).ID(), depth+1)
		switch {
		case vanished(err):
		case err != nil:
			return nil, err
		case e.Kind != 0:
			entries = append(entries, e)
		}
	}
	for _, e := range below {
		if _, covered := slices.BinarySearch(names, e.Name); !covered {
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// names lists a folder in order. What is to be stored is always listed afresh,
// since not every file system keeps a folder's times.
func (s *scan) names(d hostDir, stat *unix.Stat_t, path string) ([]string, error) {
	if known := s.known[path]; s.batch == nil && known.matches(stat) {
		return known.names, nil
	}
	names, err := d.names()
	slices.Sort(names)
	names = slices.Compact(names) // a listing can repeat a name that is being renamed
	if err == nil && s.known != nil {
		s.known[path] = &knownFile{stamp: stampOf(stat), names: names, trueAt: s.started}
	}
	return names, err
}

func (s *scan) showingThrough(d hostDir, lower ID) ([]Entry, error) {
	if lower == "" {
		return nil, nil
	}
	if opaque, err := d.opaque(); opaque || err != nil {
		return nil, err
	}
	return s.store.List(lower)
}

// entry is zero for what is left out, which takes in an overlay's whiteouts.
func (s *scan) entry(d hostDir, name, path string, lower ID, depth int) (Entry, error) {
	stat, err := d.stat(name)
	e := Entry{Name: name, Kind: kindOf(&stat), Perm: uint32(stat.Mode) & permBits, ModTime: stat.Mtim.Nano()}
	if err != nil || e.Kind == 0 || s.skip != nil && s.skip(path, e.Kind == Folder) {
		return Entry{}, err
	}
	if e.Kind == File {
		e.Size = stat.Size
	}
	if err := errors.Join(s.ctx.Err(), s.count(path, depth, e, &stat)); err != nil {
		return Entry{}, err
	}
	switch e.Kind {
	case Folder:
		err = s.readable(d, name, &stat, 0o500, func() error { return s.folder(d, &e, &stat, path, lower, depth) })
		if s.dropEmpty && e.Ref == "" {
			return Entry{}, err
		}
	case Link:
		e.Perm = 0
		e.Ref, err = d.readlink(name)
	case File:
		err = s.file(d, &e, path, &stat)
	}
	if s.normalise {
		e = normalised(e)
	}
	return e, err
}

// cuts reports whether a file of this size is kept in pieces. An import never is,
// because its ID is a part of its task's digest.
func (s *scan) cuts(size int64) bool { return !s.normalise && size > maxWholeFile }

// count holds an entry to the limits. The holes of a file in pieces take no room, so they do not count.
func (s *scan) count(path string, depth int, e Entry, stat *unix.Stat_t) error {
	switch {
	case !s.cuts(e.Size):
		return s.tally.Add(path, depth, e.Size)
	case e.Size > MaxSparseSize:
		return fmt.Errorf("%w: %q is over %d GiB with its holes", ErrLimit, path, MaxSparseSize>>30)
	}
	return s.tally.Add(path, depth, withoutHoles(e.Size, stat.Blocks))
}

func (s *scan) file(d hostDir, e *Entry, path string, stat *unix.Stat_t) error {
	known := s.known[path]
	if known.matches(stat) {
		e.Ref, e.InPieces = known.ref, known.inPieces
		if s.batch != nil && !known.stored {
			known.stored = s.store.hasFile(*e)
		}
		if s.batch == nil || known.stored {
			return nil
		}
	}
	err := s.readable(d, e.Name, stat, 0o400, func() error {
		return d.read(e.Name, func(file *os.File) error {
			if s.cuts(e.Size) {
				return s.largeFile(file, e, known)
			}
			return s.wholeFile(file, e)
		})
	})
	if err == nil && s.known != nil {
		s.known[path] = &knownFile{stamp: stampOf(stat), ref: e.Ref, inPieces: e.InPieces, trueAt: s.started}
	}
	return err
}

func (s *scan) wholeFile(file *os.File, e *Entry) (err error) {
	if s.batch == nil {
		e.Ref, e.Size, err = hashCopy(io.Discard, secrets.Reader(io.LimitReader(file, e.Size)))
	} else {
		e.Ref, e.Size, err = s.batch.add(file, e.Size)
	}
	return err
}

// largeFile cuts a file into pieces, unless it still has the bytes of the whole object that it was made from.
func (s *scan) largeFile(file *os.File, e *Entry, known *knownFile) (err error) {
	if known != nil && !known.inPieces && known.size == e.Size && s.store.has(known.ref) {
		if e.Ref, _, err = hashCopy(io.Discard, secrets.Reader(io.LimitReader(file, e.Size))); err != nil || e.Ref == known.ref {
			return err
		}
	}
	keep := hashOnly
	if s.batch != nil {
		keep = s.batch.addBytes
	}
	e.InPieces = true
	e.Ref, err = cut(file, e.Size, keep)
	return err
}

var errReplaced = errors.New("replaced while it was being read")

// read calls f with a regular file. It does not hang if a pipe has taken its place.
func (d hostDir) read(name string, f func(*os.File) error) error {
	file, err := d.openFile(name, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errReplaced
	}
	if err == nil {
		err = f(file)
	}
	return errors.Join(err, file.Close())
}

// vanished reports whether a name was removed or replaced after it was listed.
func vanished(err error) bool {
	var host *hostError
	if !errors.As(err, &host) {
		return errors.Is(err, errReplaced)
	}
	causes := []error{unix.ENOENT, unix.ENOTDIR, unix.ELOOP, unix.ENXIO, unix.EINVAL}
	return slices.Contains(causes, host.Err)
}
