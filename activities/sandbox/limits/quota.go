package limits

import (
	"math"
)

// ceiling is a limit on something that outlasts the command that made it, such
// as files. A sandbox that is over the limit is stopped again only if it grows
// further, so that it can run the commands that clean up.
type ceiling struct {
	limit     int64
	tolerated int64 // what the sandbox holds while it is over the limit, or else 0
}

// margin is the growth that is too small to matter, such as a service's log.
func (c *ceiling) margin() int64 { return c.limit / 32 }

// currentLimit is the most that the sandbox may hold now.
func (c *ceiling) currentLimit() int64 {
	if c.tolerated == 0 {
		return c.limit
	}
	return c.tolerated + c.margin()
}

// tolerate accepts what the sandbox holds now.
func (c *ceiling) tolerate(held int64) {
	c.tolerated = 0
	if held > c.limit {
		c.tolerated = held
	}
}

// exceededBy reports whether held is too much. As a sandbox cleans up, it also lowers what is tolerated.
func (c *ceiling) exceededBy(held int64) bool {
	c.tolerate(min(c.tolerated, held))
	return held > c.currentLimit()
}

// headroom is how much the sandbox may grow before it must be measured again.
func (c *ceiling) headroom(held int64) int64 { return max(c.currentLimit()-held, c.margin()) }

// space is a disk's capacity and what is free of it, in bytes or in files.
type space struct{ capacity, free int64 }

// unbounded stands for a disk that does not say, as Btrfs does not for files.
var unbounded = space{math.MaxInt64 / 2, math.MaxInt64 / 2}

// quota is what one sandbox may take of a disk's bytes, or of its files.
type quota struct {
	ceiling
	configured int64
	ample      int64 // more than normal work is expected to write
	atStart    space

	initial      int64 // what the sandbox held when it started
	held         int64 // at the last count
	free         int64 // when the disk was last asked
	untilRecount int64 // how much more the disk may lose before the next count
}

// quotaStatus is what a count shows.
type quotaStatus int

const (
	within      quotaStatus = iota
	overLimit               // the agent's fault
	diskTooFull             // an infrastructure error, or growth that stopping commands cannot contain
)

func newQuota(configured, plenty int64, disk space) *quota {
	q := &quota{configured: configured, ample: plenty, atStart: disk, free: disk.free}
	q.setInitial(0)
	q.scheduleCount()
	return q
}

// share is the part of the free space that one sandbox may add. The rest is for
// its neighbours, and for the copies that storing and grading its files make.
// It is fixed at the start, so that what others write later cannot lower it.
func (q *quota) share() int64 { return q.atStart.free / 4 }

// reserve is the free space below which sandboxes that write much are stopped,
// whatever their limits. Several of them can fill a disk that one cannot.
func (q *quota) reserve() int64 { return min(q.share(), q.ample) }

// lowered reports whether the disk decides the limit, and not the experiment.
func (q *quota) lowered() bool { return q.limit < q.configured }

// setInitial records what the sandbox started with, which the first count finds out.
func (q *quota) setInitial(held int64) {
	q.initial, q.held = held, held
	q.limit = min(q.configured, held+q.share())
	q.tolerate(held)
}

// observe assumes that this sandbox used all the space that the disk has lost, until a count shows otherwise.
func (q *quota) observe(free int64) {
	q.untilRecount -= max(q.free-free, 0)
	q.free = free
}

// evaluate records a count of what the sandbox holds, and compares it with the quota.
func (q *quota) evaluate(held int64) quotaStatus {
	grew, passed := held > q.held, q.exceededBy(held)
	q.held = held
	q.scheduleCount()
	wasNearlyFull := q.share() < q.ample && q.atStart.free < q.atStart.capacity/2
	switch {
	case passed && q.lowered() && wasNearlyFull:
		return diskTooFull
	case passed && q.tolerated > 0 && q.free < 2*q.reserve():
		return diskTooFull // each stop comes a little late, so enough of them would fill the disk
	case passed:
		return overLimit
	case grew && q.free < q.reserve() && held-q.initial > q.free/8:
		return diskTooFull
	default:
		return within
	}
}

// afterStop records the count that follows a stop, and tolerates it.
func (q *quota) afterStop(held int64) {
	q.held = held
	q.tolerate(held)
	q.scheduleCount()
}

func (q *quota) scheduleCount() {
	q.untilRecount = min(q.headroom(q.held), max(q.free-q.reserve(), q.reserve()/32))
}
