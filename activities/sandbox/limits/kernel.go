package limits

import (
	"fmt"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/nightlab-dev/nightlab/activities/sandbox/internal/supervisor"
)

// Mounts are the steps in building a sandbox that have the kernel enforce what it can.
func (l Limits) Mounts() []supervisor.Mount {
	host := thisHost()
	set := func(name string, value int64) supervisor.Mount {
		return supervisor.Mount{Kind: supervisor.Setting, Target: "/proc/" + name, Source: count(value)}
	}
	mounts := []supervisor.Mount{
		{Kind: supervisor.Kernel, Target: sharedFolder, Source: "tmpfs", Options: fmt.Sprintf("mode=1777,size=%d,nr_inodes=%d", l.Memory/2, l.Files)},
		{Kind: supervisor.Kernel, Target: "/dev/pts", Source: "devpts", Options: fmt.Sprintf("newinstance,ptmxmode=666,mode=620,max=%d", host.terminals/hostShares)},
		// If the machine runs out of memory, the kernel kills the largest sandboxed process, and not nightlab.
		set("self/oom_score_adj", 1000),
	}
	for name, limit := range host.perUser {
		mounts = append(mounts, set("sys/user/"+name, limit/hostShares))
	}
	// RLIMIT_NPROC does not bind root. Before Linux 6.14 there is one pid_max for
	// the whole machine, and root would change it.
	if os.Geteuid() == 0 && thisKernel().atLeast(6, 14) {
		mounts = append(mounts, set("sys/kernel/pid_max", l.processBackstop()))
	}
	return mounts
}

// processBackstop is where forks begin to fail, since processes can multiply faster than
// a Watch looks. It is above the limit, so that the Watch still sees the limit passed.
func (l Limits) processBackstop() int64 {
	const neverReused = 300 // Linux hands out the lowest process IDs only once
	return 2*l.Processes + neverReused
}

// version is a kernel's.
type version struct{ major, minor int }

func (v version) atLeast(major, minor int) bool {
	return v.major > major || v.major == major && v.minor >= minor
}

var thisKernel = sync.OnceValue(func() (v version) {
	var names unix.Utsname
	if unix.Uname(&names) == nil {
		_, _ = fmt.Sscanf(unix.ByteSliceToString(names.Release[:]), "%d.%d", &v.major, &v.minor) // what cannot be read counts as old
	}
	return v
})
