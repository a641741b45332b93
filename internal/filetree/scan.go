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
	// known is nil for the user's own folders. Their permissions are never changed to read them.
	known     knownFiles
	enter     func(d hostDir, path string) error // if set, called before a folder is read
	normalise bool
	dropEmpty bool

	started time.Time
	limits  SizeCheck
}

// run reads dir as it appears as an overlay on lower.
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
	below, err := s.visibleLower(d, lower)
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

// names lists a folder in order. A folder that is being stored is always listed again,
// since not every file system keeps a folder's times.
func (s *scan) names(d hostDir, stat *unix.Stat_t, path string) ([]string, error) {
	if known := s.known[path]; s.batch == nil && known.matches(stat) {
		return known.names, nil
	}
	names, err := d.names()
	slices.Sort(names)
	names = slices.Compact(names) // a listing can repeat a name that is being renamed
	if err == nil && s.known != nil {
		s.known[path] = &knownFile{stamp: stampOf(stat), names: names, checkedAt: s.started}
	}
	return names, err
}

func (s *scan) visibleLower(d hostDir, lower ID) ([]Entry, error) {
	if lower == "" {
		return nil, nil
	}
	if opaque, err := d.opaque(); opaque || err != nil {
		return nil, err
	}
	return s.store.List(lower)
}

// entry is zero for what is left out, including an overlay's whiteouts.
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

// splits reports whether a file of this size is kept in pieces. An import never is,
// because its ID is a part of its task's digest.
func (s *scan) splits(size int64) bool { return !s.normalise && size > maxWholeFile }

// count checks an entry against the limits. The holes of a file in pieces take no room, so they do not count.
func (s *scan) count(path string, depth int, e Entry, stat *unix.Stat_t) error {
	switch {
	case !s.splits(e.Size):
		return s.limits.Add(path, depth, e.Size)
	case e.Size > MaxSparseSize:
		return fmt.Errorf("%w: %q is over %d GiB with its holes", ErrLimit, path, MaxSparseSize>>30)
	}
	return s.limits.Add(path, depth, withoutHoles(e.Size, stat.Blocks))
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
			if s.splits(e.Size) {
				return s.largeFile(file, e, known)
			}
			return s.wholeFile(file, e)
		})
	})
	if err == nil && s.known != nil {
		s.known[path] = &knownFile{stamp: stampOf(stat), ref: e.Ref, inPieces: e.InPieces, checkedAt: s.started}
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

// largeFile splits a file into pieces, unless it still has the bytes of the whole object that it was made from.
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

// How far a file's timestamps may lag behind the clock, with and without fractions of a second.
const (
	fineTick   = 20 * time.Millisecond
	coarseTick = 2*time.Second + fineTick
)

// knownFiles caches hashes and listings by path, so that what is unchanged is not read again.
type knownFiles map[string]*knownFile

type knownFile struct {
	stamp
	ref       string    // of a file
	inPieces  bool      // as in Entry
	names     []string  // of a folder
	checkedAt time.Time // the file had this content at this time, or later
	stored    bool
}

// stamp includes the change time, which no process can set back.
type stamp struct {
	inode              uint64
	size, mtime, ctime int64
}

func stampOf(stat *unix.Stat_t) stamp {
	return stamp{stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
}

// matches reports whether the file surely still has the known content. One that
// was hashed in the tick of its last change could have changed again unseen.
func (k *knownFile) matches(stat *unix.Stat_t) bool {
	if k == nil || k.stamp != stampOf(stat) {
		return false
	}
	tick := fineTick
	if stat.Ctim.Nsec == 0 {
		tick = coarseTick
	}
	return k.checkedAt.Sub(time.Unix(0, k.ctime)) > tick
}
