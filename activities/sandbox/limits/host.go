package limits

import (
	"math"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// hostShares is how many sandboxes it takes to use up something that the host
// has a fixed number of, such as terminals.
const hostShares = 4

// host is what the sandboxes of one user have to share.
type host struct {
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

var thisHost = sync.OnceValue(func() host {
	h := host{
		memory:    unknown,
		processes: min(setting("kernel/pid_max"), setting("kernel/threads-max")),
		openFiles: min(setting("fs/file-max"), 4_000_000),
		terminals: min(setting("kernel/pty/max"), 4096),
		perUser:   map[string]int64{},
	}
	if memory, err := os.ReadFile("/proc/meminfo"); err == nil {
		h.memory = report(memory).bytes("MemTotal:")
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
