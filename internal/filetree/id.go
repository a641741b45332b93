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
	"io/fs"
	"reflect"
	"syscall"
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

// SizeCheck checks a folder against the limits as it is read.
type SizeCheck struct{ entries, bytes int64 }

// Add counts an entry, and fails with ErrLimit once a limit is passed.
func (c *SizeCheck) Add(path string, depth int, size int64) error {
	c.entries++
	c.bytes += size
	switch {
	case depth > MaxDepth:
		return fmt.Errorf("%w: %.80q is nested more than %d deep", ErrLimit, path, MaxDepth)
	case size > MaxFileSize:
		return fmt.Errorf("%w: %q is over %d GiB", ErrLimit, path, MaxFileSize>>30)
	case c.bytes > MaxTreeSize:
		return fmt.Errorf("%w: over %d GiB in all, at %q", ErrLimit, MaxTreeSize>>30, path)
	case c.entries > MaxEntries:
		return fmt.Errorf("%w: more than %d files, at %q", ErrLimit, MaxEntries, path)
	}
	return nil
}

// IDsIn finds every ID in a value, however deep, by its type. The value must have no cycle.
func IDsIn[Value any](value Value) []ID { return appendIDs(nil, reflect.ValueOf(value)) }

func appendIDs(ids []ID, v reflect.Value) []ID {
	switch v.Kind() {
	case reflect.String:
		if v.Type() == reflect.TypeFor[ID]() && v.Len() > 0 {
			ids = append(ids, ID(v.String()))
		}
	case reflect.Pointer, reflect.Interface:
		ids = appendIDs(ids, v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			ids = appendIDs(ids, v.Field(i))
		}
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			ids = appendIDs(ids, v.Index(i))
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			ids = appendIDs(appendIDs(ids, key), value)
		}
	}
	return ids
}

// SizeWithoutHoles is a host file's length, or the room that it takes if that is less.
func SizeWithoutHoles(info fs.FileInfo) int64 {
	return withoutHoles(info.Size(), info.Sys().(*syscall.Stat_t).Blocks)
}

func withoutHoles(size, statBlocks int64) int64 { return min(size, 512*statBlocks) }
