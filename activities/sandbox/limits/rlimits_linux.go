package limits

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// Restrict lowers the resource limits of a supervisor, which its commands inherit.
func (l Limits) Restrict(pid int) error {
	if !thisKernel().atLeast(5, 14) {
		return nil // these count all of the user's processes there, and not one sandbox's
	}
	share := func(limit uint64) uint64 { return limit / hostShares }
	for resource, lower := range map[int]func(uint64) uint64{
		unix.RLIMIT_NPROC:      func(limit uint64) uint64 { return min(limit, uint64(l.hardProcessLimit())) },
		unix.RLIMIT_SIGPENDING: share,
		unix.RLIMIT_MSGQUEUE:   share,
	} {
		var limit unix.Rlimit
		err := unix.Getrlimit(resource, &limit)
		if err == nil {
			err = unix.Prlimit(pid, resource, &unix.Rlimit{Cur: lower(limit.Cur), Max: lower(limit.Cur)}, nil)
		}
		if err != nil {
			return fmt.Errorf("set resource limit %d: %w", resource, err)
		}
	}
	return nil
}
