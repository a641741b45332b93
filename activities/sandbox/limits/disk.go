package limits

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// ErrDiskTooFull is the error for a command that was stopped because the disk has too little room.
var ErrDiskTooFull = errors.New("the disk that holds the lab is nearly full")

const (
	ampleBytes = 2 << 30
	ampleFiles = 200_000

	// Space that others free can hide a sandbox's growth, so files are also counted on a timer:
	// once early on, and then, while the sandbox is active, after about 1,000 times as long as a count takes.
	firstCount  = 2 * time.Second
	waitPerFile = 2 * time.Millisecond
)

// diskWatch follows a sandbox's files. Counting them is slow and asking the disk
// what is free is quick, so it counts only once the disk has lost enough to matter.
type diskWatch struct {
	dirs  []string // all on one disk
	began time.Time

	bytes, files *quota
	fileSize     ceiling
	counted      bool
	stale        bool // processes have been at work since the last count
	nextCount    time.Time
}

func newDiskWatch(limits Limits, dirs []string) (*diskWatch, error) {
	bytes, files, err := spaceOf(dirs[0])
	if err != nil {
		return nil, err
	}
	d := &diskWatch{
		dirs: dirs, began: time.Now(), nextCount: time.Now().Add(firstCount),
		bytes:    newQuota(limits.Disk, ampleBytes, bytes),
		files:    newQuota(limits.Files, ampleFiles, files),
		fileSize: ceiling{limit: limits.FileSize},
	}
	d.scheduleCount(fileUsage{})
	return d, nil
}

func spaceOf(dir string) (bytes, files space, err error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return space{}, space{}, fmt.Errorf("ask for the free space of %s: %w", dir, err)
	}
	known := func(capacity, free uint64) space {
		if capacity == 0 || capacity > uint64(unbounded.capacity) {
			return unbounded
		}
		return space{int64(capacity), int64(free)}
	}
	block := uint64(disk.Bsize)
	return known(disk.Blocks*block, disk.Bavail*block), known(disk.Files, disk.Ffree), nil
}

// wait is the shortest time in which the sandbox could reach a limit.
func (d *diskWatch) wait() time.Duration {
	return min(timeToUse(d.bytes.untilRecount, bytesPerSecond), timeToUse(d.files.untilRecount, filesPerSecond))
}

func (d *diskWatch) check(box Watched) (*violation, error) {
	bytes, files, err := spaceOf(d.dirs[0])
	if err != nil {
		return nil, err
	}
	d.bytes.observe(bytes.free)
	d.files.observe(files.free)
	if due := d.stale && time.Now().After(d.nextCount); !due && d.bytes.untilRecount >= 0 && d.files.untilRecount >= 0 {
		return nil, nil
	}
	held, err := d.count(box)
	if err != nil {
		return nil, err
	}
	return d.evaluate(held), nil
}

func (d *diskWatch) count(box Watched) (fileUsage, error) {
	processes, err := listProcesses(box.Root)
	if err != nil {
		return fileUsage{}, err
	}
	held, inherited := countFiles(d.dirs, d.began)
	open := openFilesOf(processes)
	held.bytes += open.deletedBytes
	if !d.counted {
		d.counted = true
		d.bytes.setInitial(inherited.bytes)
		d.files.setInitial(inherited.files)
		d.fileSize.tolerate(inherited.largest)
	}
	d.stale, d.nextCount = false, time.Now().Add(max(time.Duration(held.files+open.count)*waitPerFile, longestWait))
	return held, nil
}

func (d *diskWatch) evaluate(held fileUsage) *violation {
	byBytes, byFiles, tooLarge := d.bytes.evaluate(held.bytes), d.files.evaluate(held.files), d.fileSize.exceededBy(held.largest)
	d.scheduleCount(held)
	found := &violation{amount: held.bytes - d.bytes.initial, portion: process.written}
	switch {
	case tooLarge:
		found.Breach = Breach{"the file size limit of " + size(d.fileSize.limit), "Remove the large file, and write less to it."}
		found.amount = held.largest
	case byBytes == overLimit:
		found.Breach = Breach{"the disk limit of " + describe(d.bytes, size), "Remove large files from the workspace, the home folder or /tmp, and write less."}
	case byFiles == overLimit:
		found.Breach = Breach{"the limit of " + describe(d.files, func(n int64) string { return count(n) + " files" }),
			"Remove files from the workspace, the home folder or /tmp, and make fewer."}
		found.portion = nil
	case byBytes == diskTooFull:
		found.hostErr = fmt.Errorf("%w: %s is free, so a command that was writing was stopped", ErrDiskTooFull, size(d.bytes.free))
	case byFiles == diskTooFull:
		found.hostErr = fmt.Errorf("%w: it has room for %d more files, so a command that was making them was stopped", ErrDiskTooFull, d.files.free)
		found.portion = nil
	default:
		return nil
	}
	return found
}

func describe(q *quota, amount func(int64) string) string {
	if q.lowered() {
		return amount(q.limit) + " (set by the disk's free space)"
	}
	return amount(q.limit)
}

// afterStop tolerates the files that a stopped command left behind.
func (d *diskWatch) afterStop(box Watched) error {
	held, err := d.count(box)
	if err != nil {
		return err
	}
	d.bytes.afterStop(held.bytes)
	d.files.afterStop(held.files)
	d.fileSize.tolerate(held.largest)
	d.scheduleCount(held)
	return nil
}

// scheduleCount brings the next count forward if one file could reach its limit before that.
func (d *diskWatch) scheduleCount(held fileUsage) {
	d.bytes.untilRecount = min(d.bytes.untilRecount, d.fileSize.headroom(held.largest))
}
