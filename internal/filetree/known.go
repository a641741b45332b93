package filetree

import (
	"time"

	"golang.org/x/sys/unix"
)

// How far a file system's clock may lag, when it keeps fractions of a second and when not.
const (
	fineTick   = 20 * time.Millisecond
	coarseTick = 2*time.Second + fineTick
)

// knownFiles saves hashing files and listing folders again, by path.
type knownFiles map[string]*knownFile

type knownFile struct {
	stamp
	ref      string    // of a file
	inPieces bool      // as in Entry
	names    []string  // of a folder
	trueAt   time.Time // the file had this content at this time, or later
	stored   bool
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
	return k.trueAt.Sub(time.Unix(0, k.ctime)) > tick
}
