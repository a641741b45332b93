package limits

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// maxDepth bounds the folders that a count holds open.
const maxDepth = 512

// fileUsage are what files take of a disk. A sparse file counts for what is written of it.
type fileUsage struct{ bytes, files, largest int64 }

func (t *fileUsage) add(bytes int64) {
	t.bytes += bytes
	t.files++
	t.largest = max(t.largest, bytes)
}

// counter adds up folders that commands are changing, so it passes over whatever it cannot read.
type counter struct {
	since     time.Time
	all       fileUsage
	unchanged fileUsage
	linked    map[uint64]bool // the inodes seen that have several names
}

// countFiles measures all that is in dirs, and the part that has not changed since a moment.
func countFiles(dirs []string, since time.Time) (all, unchanged fileUsage) {
	c := counter{since: since, linked: map[uint64]bool{}}
	for _, dir := range dirs {
		c.addFolder(unix.AT_FDCWD, dir, 0)
	}
	return c.all, c.unchanged
}

// addFolder opens one name at a time, so that no link can lead it out of the sandbox's folders.
func (c *counter) addFolder(parent int, name string, depth int) {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	folder := os.NewFile(uintptr(fd), name)
	defer func() { _ = folder.Close() }() // it was only read
	names, _ := folder.Readdirnames(0)
	for _, name := range names {
		var stat unix.Stat_t
		if unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
			continue
		}
		c.add(&stat)
		if stat.Mode&unix.S_IFMT == unix.S_IFDIR && depth < maxDepth {
			c.addFolder(fd, name, depth+1)
		}
	}
}

func (c *counter) add(stat *unix.Stat_t) {
	bytes := allocated(stat)
	if stat.Nlink > 1 && stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		if c.linked[stat.Ino] {
			bytes = 0
		}
		c.linked[stat.Ino] = true
	}
	c.all.add(bytes)
	if time.Unix(stat.Ctim.Unix()).Before(c.since) {
		c.unchanged.add(bytes)
	}
}

func allocated(stat *unix.Stat_t) int64 { return stat.Blocks * 512 }
