package limits

import "math"

// space is a disk's capacity and what is free of it, in bytes or in files.
type space struct{ capacity, free int64 }

// unbounded stands for a disk that does not say, as Btrfs does not for files.
var unbounded = space{math.MaxInt64 / 2, math.MaxInt64 / 2}

// quota is what one sandbox may take of a disk's bytes, or of its files.
type quota struct {
	ceiling
	configured int64
	plenty     int64 // more than honest work is expected to write
	atStart    space

	inherited int64 // what the sandbox held when it started
	held      int64 // at the last count
	free      int64 // when the disk was last asked
	left      int64 // how much more the disk may lose before the next count
}

// verdict is what a count shows.
type verdict int

const (
	within      verdict = iota
	overLimit           // the agent's fault
	diskTooFull         // not the agent's fault, or past what stopping commands can contain
)

func newQuota(configured, plenty int64, disk space) *quota {
	q := &quota{configured: configured, plenty: plenty, atStart: disk, free: disk.free}
	q.inherit(0)
	q.plan()
	return q
}

// share is the part of the free space that one sandbox may add. The rest is for
// its neighbours, and for the copies that storing and grading its files make.
// It is fixed at the start, so that what others write later cannot lower it.
func (q *quota) share() int64 { return q.atStart.free / 4 }

// reserve is the free space below which sandboxes that write much are stopped,
// whatever their limits. Several of them can fill a disk that one cannot.
func (q *quota) reserve() int64 { return min(q.share(), q.plenty) }

// lowered reports whether the disk decides the limit, and not the experiment.
func (q *quota) lowered() bool { return q.limit < q.configured }

// inherit records what the sandbox started with, which the first count finds out.
func (q *quota) inherit(held int64) {
	q.inherited, q.held = held, held
	q.limit = min(q.configured, held+q.share())
	q.excuse(held)
}

// observe takes all that the disk has lost for this sandbox's, until a count says otherwise.
func (q *quota) observe(free int64) {
	q.left -= max(q.free-free, 0)
	q.free = free
}

// judge takes in a count of what the sandbox holds.
func (q *quota) judge(held int64) verdict {
	grew, passed := held > q.held, q.passedBy(held)
	q.held = held
	q.plan()
	wasNearlyFull := q.share() < q.plenty && q.atStart.free < q.atStart.capacity/2
	switch {
	case passed && q.lowered() && wasNearlyFull:
		return diskTooFull
	case passed && q.excused > 0 && q.free < 2*q.reserve():
		return diskTooFull // each stop comes a little late, so enough of them would fill the disk
	case passed:
		return overLimit
	case grew && q.free < q.reserve() && held-q.inherited > q.free/8:
		return diskTooFull
	default:
		return within
	}
}

// accept takes in the count that follows a stop.
func (q *quota) accept(held int64) {
	q.held = held
	q.excuse(held)
	q.plan()
}

func (q *quota) plan() {
	q.left = min(q.room(q.held), max(q.free-q.reserve(), q.reserve()/32))
}
