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
	plentyOfBytes = 2 << 30
	plentyOfFiles = 200_000

	// Space that others free can hide a sandbox's growth, so files are also counted
	// by the clock: once early on, and then, while the sandbox is at work, after a wait
	// of about a thousand times what the count takes.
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
		bytes:    newQuota(limits.Disk, plentyOfBytes, bytes),
		files:    newQuota(limits.Files, plentyOfFiles, files),
		fileSize: ceiling{limit: limits.FileSize},
	}
	d.planFor(totals{})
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

// wait is how long the sandbox needs to reach a limit, at the least.
func (d *diskWatch) wait() time.Duration {
	return min(timeToUse(d.bytes.left, bytesPerSecond), timeToUse(d.files.left, filesPerSecond))
}

func (d *diskWatch) check(box Sandbox) (*finding, error) {
	bytes, files, err := spaceOf(d.dirs[0])
	if err != nil {
		return nil, err
	}
	d.bytes.observe(bytes.free)
	d.files.observe(files.free)
	if due := d.stale && time.Now().After(d.nextCount); !due && d.bytes.left >= 0 && d.files.left >= 0 {
		return nil, nil
	}
	held, err := d.count(box)
	if err != nil {
		return nil, err
	}
	return d.judge(held), nil
}

func (d *diskWatch) count(box Sandbox) (totals, error) {
	processes, err := listProcesses(box.Root)
	if err != nil {
		return totals{}, err
	}
	held, inherited := countFiles(d.dirs, d.began)
	open := openFilesOf(processes)
	held.bytes += open.deletedBytes
	if !d.counted {
		d.counted = true
		d.bytes.inherit(inherited.bytes)
		d.files.inherit(inherited.files)
		d.fileSize.excuse(inherited.largest)
	}
	d.stale, d.nextCount = false, time.Now().Add(max(time.Duration(held.files+open.count)*waitPerFile, longestWait))
	return held, nil
}

func (d *diskWatch) judge(held totals) *finding {
	byBytes, byFiles, tooLarge := d.bytes.judge(held.bytes), d.files.judge(held.files), d.fileSize.passedBy(held.largest)
	d.planFor(held)
	found := &finding{amount: held.bytes - d.bytes.inherited, portion: process.written}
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

// accept excuses what a stopped command has left.
func (d *diskWatch) accept(box Sandbox) error {
	held, err := d.count(box)
	if err != nil {
		return err
	}
	d.bytes.accept(held.bytes)
	d.files.accept(held.files)
	d.fileSize.excuse(held.largest)
	d.planFor(held)
	return nil
}

// planFor brings the next count forward if one file could reach its limit before that.
func (d *diskWatch) planFor(held totals) {
	d.bytes.left = min(d.bytes.left, d.fileSize.room(held.largest))
}
