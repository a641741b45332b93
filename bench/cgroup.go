//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// cgroup holds a contender and all that it starts. wait4 would not do: the kernel
// drops the CPU time of the processes that it ends with a PID namespace.
type cgroup struct{ dir *os.File }

// newCgroup makes a child of this process's own cgroup.
func newCgroup() (*cgroup, error) {
	parent, err := ownCgroup()
	if err != nil {
		return nil, err
	}
	path, err := os.MkdirTemp(parent, "nightlab-bench-")
	if err != nil {
		return nil, fmt.Errorf("%w; run as root, or under `systemd-run --user --scope`", err)
	}
	dir, err := os.Open(path)
	return &cgroup{dir}, err
}

func ownCgroup() (string, error) {
	mounts, err := procfs.GetMounts()
	if err != nil {
		return "", err
	}
	memberships, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return "", err
	}
	mount := slices.IndexFunc(mounts, func(m *procfs.MountInfo) bool { return m.FSType == "cgroup2" })
	_, path, found := strings.Cut("\n"+string(memberships), "\n0::")
	if mount < 0 || !found {
		return "", errors.New("counting CPU time needs cgroup v2, which is not mounted")
	}
	return filepath.Join(mounts[mount].MountPoint, strings.TrimSpace(path)), nil
}

func (g *cgroup) start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(g.dir.Fd())}
	return cmd.Start()
}

func (g *cgroup) words(file string) ([]string, error) {
	text, err := os.ReadFile(filepath.Join(g.dir.Name(), file))
	return strings.Fields(string(text)), err
}

func (g *cgroup) number(file, key string) (int, error) {
	words, err := g.words(file)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(words[slices.Index(words, key)+1])
}

// cpu is the user and system time of every member, past and present.
func (g *cgroup) cpu() (time.Duration, error) {
	micros, err := g.number("cpu.stat", "usage_usec")
	return time.Duration(micros) * time.Microsecond, err
}

// memory sums the members' proportional set sizes, so a page that they share counts once.
func (g *cgroup) memory() (bytes uint64, err error) {
	pids, err := g.words("cgroup.procs")
	for _, pid := range pids {
		id, err := strconv.Atoi(pid)
		if err != nil {
			return 0, err
		}
		// A member may end at any moment, and then holds nothing.
		if member, err := procfs.NewProc(id); err == nil && !borrowsMemory(member) {
			if maps, err := member.ProcSMapsRollup(); err == nil {
				bytes += maps.Pss
			}
		}
	}
	return bytes, err
}

// borrowsMemory reports a child between vfork and exec, which shows all its parent's pages as its own.
func borrowsMemory(member procfs.Proc) bool {
	const addressSpace = 1 // KCMP_VM
	stat, err := member.Stat()
	if err != nil {
		return false
	}
	order, _, errno := unix.Syscall(unix.SYS_KCMP, uintptr(member.PID), uintptr(stat.PPID), addressSpace)
	return errno == 0 && order == 0
}

// kill sends SIGKILL to every member, and waits until none is left.
func (g *cgroup) kill() error {
	if err := os.WriteFile(filepath.Join(g.dir.Name(), "cgroup.kill"), []byte("1"), 0); err != nil {
		return err
	}
	for {
		if populated, err := g.number("cgroup.events", "populated"); err != nil || populated == 0 {
			return err
		}
		time.Sleep(time.Millisecond)
	}
}

func (g *cgroup) remove() error {
	return errors.Join(g.kill(), g.dir.Close(), os.Remove(g.dir.Name()))
}
