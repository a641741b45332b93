package supervisor

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"
	"unsafe"
)

// tree is every descendant of the supervisor.
//
// A command's processes are told apart by their soft limit on file locks.
// Linux has not enforced that limit since 2.4, and unlike a parent, a session
// or a variable, it survives a double fork, setsid and env -i.
type tree struct {
	paused []int
}

const (
	rlimitLocks         = 10
	prSetChildSubreaper = 36
	usualSlack          = uintptr(50 * time.Microsecond)

	// signalTimeout bounds the wait for a signal to take effect. A process that
	// outlasts it is stuck in the kernel and runs no more code of its own.
	signalTimeout = 2 * time.Second
)

// becomeParent adopts orphans, and resets the timer slack and SIGHUP so that commands inherit the defaults.
func becomeParent() error {
	return failed("prepare for commands", errors.Join(prctl(prSetChildSubreaper, 1), prctl(syscall.PR_SET_TIMERSLACK, usualSlack), resetSignal(syscall.SIGHUP)))
}

func (*tree) start(id int, argv []string, attr *syscall.ProcAttr) (int, error) {
	if err := syscall.Setrlimit(rlimitLocks, &syscall.Rlimit{Cur: markBase + uint64(id), Max: ^uint64(0)}); err != nil {
		return 0, failed("set the limit on file locks (`ulimit -Hx` must be unlimited)", err)
	}
	return syscall.ForkExec(argv[0], argv, attr)
}

func hasMark(pid, id int) bool {
	var limit syscall.Rlimit
	_, _, errno := syscall.RawSyscall6(syscall.SYS_PRLIMIT64, uintptr(pid), rlimitLocks, 0, uintptr(unsafe.Pointer(&limit)), 0, 0)
	return errno == 0 && CommandOf(limit.Cur) == id
}

func (*tree) killCommand(id, leader int) error {
	if leader != 0 {
		signal(-leader, syscall.SIGKILL)
	}
	return kill(func(pid int) bool { return hasMark(pid, id) })
}

// killGroupOf reaches a whole group at once, so its processes cannot fork faster
// than they are killed. Each command has its own session, so no group spans two.
func killGroupOf(pid int) {
	if group, err := syscall.Getpgid(pid); err == nil && group > 1 && group != syscall.Getpgrp() {
		signal(-group, syscall.SIGKILL)
	}
}

func (*tree) killAll() {
	if os.Getpid() == 1 {
		return // the kernel ends a PID namespace with its first process
	}
	_ = kill(func(int) bool { return true }) // the harness is gone, so an error cannot be reported
}

func kill(chosen func(pid int) bool) error {
	return repeatUntilDone(func(pid int) bool {
		if !chosen(pid) {
			return true
		}
		killGroupOf(pid)
		signal(pid, syscall.SIGKILL)
		return allThreadsIn(pid, 'Z', 'X')
	})
}

// pause leaves alone what was stopped already, so that resume does too.
func (t *tree) pause() error {
	return repeatUntilDone(func(pid int) bool {
		if allThreadsIn(pid, 'T', 't', 'Z', 'X') {
			return true
		}
		signal(pid, syscall.SIGSTOP)
		if !slices.Contains(t.paused, pid) {
			t.paused = append(t.paused, pid)
		}
		return false
	})
}

func (t *tree) resume() {
	for _, pid := range t.paused {
		signal(pid, syscall.SIGCONT)
	}
	t.paused = nil
}

// repeatUntilDone calls done for every descendant, until it holds for all in two passes in a row.
// One pass can miss the child of a process that forks and exits meanwhile.
func repeatUntilDone(done func(pid int) bool) error {
	deadline := time.Now().Add(signalTimeout)
	for clean := 0; clean < 2 && hasChildren() && time.Now().Before(deadline); {
		pids, err := descendants()
		if err != nil {
			return err
		}
		clean++
		if len(slices.DeleteFunc(pids, done)) > 0 {
			clean = 0
			// time.Sleep may wait on another thread, which still has the long timer slack.
			_ = syscall.Nanosleep(&syscall.Timespec{Nsec: 200_000}, nil)
		}
	}
	return nil
}

func hasChildren() bool {
	const anyChild = 0
	_, _, errno := syscall.RawSyscall6(syscall.SYS_WAITID, anyChild, 0, 0, syscall.WEXITED|syscall.WNOHANG|syscall.WNOWAIT, 0, 0)
	return errno != syscall.ECHILD
}

func descendants() ([]int, error) {
	pids, err := numberedEntries("/proc")
	if err != nil {
		return nil, err
	}
	children := map[int][]int{}
	for _, pid := range pids {
		if _, parent, ok := readStat("/proc/" + strconv.Itoa(pid)); ok {
			children[parent] = append(children[parent], pid)
		}
	}
	found := []int{os.Getpid()}
	for i := 0; i < len(found); i++ {
		parent := found[i]
		found = append(found, children[parent]...)
		delete(children, parent)
	}
	return found[1:], nil
}

func allThreadsIn(pid int, states ...byte) bool {
	dir := "/proc/" + strconv.Itoa(pid) + "/task/"
	threads, err := numberedEntries(dir)
	if err != nil {
		return true // it has ended
	}
	return !slices.ContainsFunc(threads, func(thread int) bool {
		state, _, ok := readStat(dir + strconv.Itoa(thread))
		return ok && !slices.Contains(states, state)
	})
}

func numberedEntries(dir string) ([]int, error) {
	f, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	names, err := f.Readdirnames(0)
	var numbers []int
	for _, name := range names {
		if n, err := strconv.Atoi(name); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers, errors.Join(err, f.Close())
}

// readStat parses "PID (NAME) STATE PARENT ...", where NAME may hold anything.
func readStat(dir string) (state byte, parent int, ok bool) {
	stat, err := os.ReadFile(dir + "/stat")
	start := len(stat)
	for start > 0 && stat[start-1] != ')' {
		start--
	}
	if err != nil || len(stat) < start+4 {
		return 0, 0, false
	}
	rest := stat[start+3:]
	parent, err = strconv.Atoi(string(rest[:max(slices.Index(rest, ' '), 0)]))
	return stat[start+1], parent, err == nil
}
