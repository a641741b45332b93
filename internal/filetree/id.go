// Package filetree stores folders by content: task files and workspace snapshots.
//
// It keeps names, bytes, permissions, modification times, symbolic links and
// empty folders. It drops sockets, pipes, devices, owners, set-id bits and
// extended attributes, and hard links become separate files. It never follows
// a symbolic link below the folder it is given.
package filetree

import (
	"errors"
	"fmt"
	"time"
)

// ID names a stored folder. The empty ID is the empty folder.
type ID string

// The most that one folder may hold.
const (
	MaxDepth    = 256
	MaxEntries  = 2_000_000
	MaxFileSize = 4 << 30
	MaxTreeSize = 32 << 30
	// In a snapshot, the holes of a sparse file count only towards this length.
	MaxSparseSize = 256 << 30
)

// ErrLimit is wrapped by the error for a folder that is past a limit.
var ErrLimit = errors.New("too large to store")

// Epoch is the modification time of every imported file.
var Epoch = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)

// Tally holds a folder to the limits as it is read.
type Tally struct{ entries, bytes int64 }

// Add counts an entry, and fails with ErrLimit once a limit is passed.
func (t *Tally) Add(path string, depth int, size int64) error {
	t.entries++
	t.bytes += size
	switch {
	case depth > MaxDepth:
		return fmt.Errorf("%w: %.80q is nested more than %d deep", ErrLimit, path, MaxDepth)
	case size > MaxFileSize:
		return fmt.Errorf("%w: %q is over %d GiB", ErrLimit, path, MaxFileSize>>30)
	case t.bytes > MaxTreeSize:
		return fmt.Errorf("%w: over %d GiB in all, at %q", ErrLimit, MaxTreeSize>>30, path)
	case t.entries > MaxEntries:
		return fmt.Errorf("%w: more than %d files, at %q", ErrLimit, MaxEntries, path)
	}
	return nil
}
