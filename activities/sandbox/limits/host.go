package limits

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/nightlab-dev/nightlab/activities/sandbox/internal/supervisor"
)

// A sandbox may use 1/hostShares of anything that the host has a fixed number of, such as terminals.
const hostShares = 4

// hostCapacity is what all the sandboxes of one user share.
type hostCapacity struct {
	memory    int64
	processes int64
	openFiles int64
	terminals int64
	perUser   map[string]int64 // by the name of the setting under /proc/sys/user
}

// Each user namespace has its own copy of these settings. A namespace's use also
// counts against the host's limit for the user, which the second name gives.
var perUserSettings = map[string]string{
	"max_inotify_instances": "fs/inotify/max_user_instances",
	"max_inotify_watches":   "fs/inotify/max_user_watches",
	"max_fanotify_groups":   "fs/fanotify/max_user_groups",
	"max_fanotify_marks":    "fs/fanotify/max_user_marks",
}

// unknown stands for a figure that the host does not give.
const unknown = math.MaxInt64

var thisHost = sync.OnceValue(func() hostCapacity {
	h := hostCapacity{
		memory:    unknown,
		processes: min(setting("kernel/pid_max"), setting("kernel/threads-max")),
		openFiles: min(setting("fs/file-max"), 4_000_000),
		terminals: min(setting("kernel/pty/max"), 4096),
		perUser:   map[string]int64{},
	}
	if memory, err := os.ReadFile("/proc/meminfo"); err == nil {
		h.memory = procFile(memory).bytes("MemTotal:")
	}
	var ofUser unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NPROC, &ofUser) == nil {
		h.processes = int64(min(uint64(h.processes), ofUser.Cur))
	}
	for name, onHost := range perUserSettings {
		if limit := min(setting("user/"+name), setting(onHost)); limit != unknown {
			h.perUser[name] = limit
		}
	}
	return h
})

func setting(name string) int64 {
	text, _ := os.ReadFile("/proc/sys/" + name)
	n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	if err != nil {
		return unknown
	}
	return n
}

// Mounts are the steps in building a sandbox that have the kernel enforce what it can.
func (l Limits) Mounts() []supervisor.Mount {
	host := thisHost()
	set := func(name string, value int64) supervisor.Mount {
		return supervisor.Mount{Kind: supervisor.Setting, Target: "/proc/" + name, Source: count(value)}
	}
	mounts := []supervisor.Mount{
		{Kind: supervisor.Kernel, Target: shmDir, Source: "tmpfs", Options: fmt.Sprintf("mode=1777,size=%d,nr_inodes=%d", l.Memory/2, l.Files)},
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
		mounts = append(mounts, set("sys/kernel/pid_max", l.hardProcessLimit()))
	}
	return mounts
}

// hardProcessLimit is where forks begin to fail, since processes can multiply faster than
// a Watch polls. It is above the limit, so that the Watch still sees the limit passed.
func (l Limits) hardProcessLimit() int64 {
	const neverReused = 300 // Linux hands out the lowest process IDs only once
	return 2*l.Processes + neverReused
}

// kernelVersion is a Linux release.
type kernelVersion struct{ major, minor int }

func (v kernelVersion) atLeast(major, minor int) bool {
	return v.major > major || v.major == major && v.minor >= minor
}

var thisKernel = sync.OnceValue(func() (v kernelVersion) {
	var names unix.Utsname
	if unix.Uname(&names) == nil {
		_, _ = fmt.Sscanf(unix.ByteSliceToString(names.Release[:]), "%d.%d", &v.major, &v.minor) // what cannot be read counts as old
	}
	return v
})
