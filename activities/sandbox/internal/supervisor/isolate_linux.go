package supervisor

import (
	"errors"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"unsafe"
)

// What package syscall lacks.
const (
	sysCloseRange     = 436
	closeRangeCloexec = 4
	prSetNoNewPrivs   = 38
	capabilityV3      = 0x20080522
)

// isolate sets up the namespaces that the supervisor was started in, and
// then drops the privileges needed for that.
func isolate(fields []string) error {
	for _, step := range []func() error{
		func() error { return mapUser(fields[0], fields[1]) },
		func() error { return buildRoot(decodeMounts(fields[2:])) },
		func() error { return failed("set the host name", syscall.Sethostname([]byte(Hostname))) },
		bringUpLoopback,
		protectSupervisor,
		dropPrivileges,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	startSpareThreads()
	return nil
}

func decodeMounts(fields []string) []Mount {
	var mounts []Mount
	for f := fields; len(f) > 0; f = f[6:] {
		mounts = append(mounts, Mount{Kind: MountKind(f[0]), Target: f[1], Source: f[2], Lower: f[3], Work: f[4], Options: f[5]})
	}
	return mounts
}

func mapUser(hostUser, hostGroup string) error {
	if err := writeFile("/proc/self/setgroups", "deny"); err != nil {
		return err
	}
	if err := writeFile("/proc/self/gid_map", UserID+" "+hostGroup+" 1"); err != nil {
		return err
	}
	return writeFile("/proc/self/uid_map", UserID+" "+hostUser+" 1")
}

// bringUpLoopback does nothing on the host's network, where it is up already.
func bringUpLoopback() error {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return failed("open a socket", err)
	}
	defer closeAll([]int{fd})
	request := struct {
		name  [syscall.IFNAMSIZ]byte
		flags uint16
		_     [22]byte
	}{name: [syscall.IFNAMSIZ]byte{'l', 'o'}}
	_, _, errno := syscall.RawSyscall(syscall.SYS_IOCTL, uintptr(fd), syscall.SIOCGIFFLAGS, uintptr(unsafe.Pointer(&request)))
	if errno == 0 && request.flags&syscall.IFF_UP == 0 {
		request.flags |= syscall.IFF_UP
		_, _, errno = syscall.RawSyscall(syscall.SYS_IOCTL, uintptr(fd), syscall.SIOCSIFFLAGS, uintptr(unsafe.Pointer(&request)))
	}
	return failed("bring up the loopback interface", asError(errno))
}

func resetSignal(sig syscall.Signal) error {
	var defaultAction [4]uint64
	_, _, errno := syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(&defaultAction)), 0, 8, 0, 0)
	return failed("reset signal "+strconv.Itoa(int(sig)), asError(errno))
}

// protectSupervisor keeps commands from signalling or inspecting the supervisor,
// and from inheriting descriptors that the harness itself inherited.
func protectSupervisor() error {
	// The kernel drops signals to a namespace's first process unless it handles
	// them, so take Go's handlers away. The scheduler needs SIGURG.
	for sig := syscall.Signal(1); sig <= 64; sig++ {
		if sig == syscall.SIGKILL || sig == syscall.SIGSTOP || sig == syscall.SIGURG {
			continue
		}
		if err := resetSignal(sig); err != nil {
			return err
		}
	}
	if _, _, errno := syscall.RawSyscall(sysCloseRange, socket, 1<<31-1, closeRangeCloexec); errno != 0 {
		return failed("close inherited files", errno)
	}
	return failed("refuse tracing", prctl(syscall.PR_SET_DUMPABLE, 0))
}

// dropPrivileges affects the calling thread, and so all that it forks.
func dropPrivileges() error {
	for capability := uintptr(0); ; capability++ {
		_, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_CAPBSET_DROP, capability, 0)
		if errno == syscall.EINVAL {
			break // past the last one that this kernel knows
		}
		if errno != 0 {
			return failed("empty the capability bounding set", errno)
		}
	}
	header := [2]uint32{capabilityV3}
	var none [6]uint32
	if _, _, errno := syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&none)), 0); errno != 0 {
		return failed("drop capabilities", errno)
	}
	return failed("set no_new_privs", prctl(prSetNoNewPrivs, 1))
}

func prctl(option, value uintptr) error {
	_, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, option, value, 0, 0, 0, 0)
	return asError(errno)
}

func asError(errno syscall.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}

func writeFile(name, content string) error { return os.WriteFile(name, []byte(content), 0o644) }

// segmentKiB is the memory in the System V shared memory segments of this IPC
// namespace, which the harness cannot see from outside.
func segmentKiB() (int, error) {
	const shmInfo = 14
	var info struct {
		_                 int32
		_                 uintptr
		resident, swapped uintptr // pages
		_                 [2]uintptr
	}
	_, _, errno := syscall.Syscall(syscall.SYS_SHMCTL, 0, shmInfo, uintptr(unsafe.Pointer(&info)))
	if errors.Is(errno, syscall.ENOSYS) {
		return 0, nil
	}
	return int(info.resident+info.swapped) * (os.Getpagesize() >> 10), failed("measure shared memory", asError(errno))
}

// spareThreads is as many as the Go runtime can want besides the main one: one
// for each of GOMAXPROCS, one for the reaper and one for the poller.
const spareThreads = 5

// startSpareThreads makes the runtime start its threads now. It crashes if it
// needs another while commands have used up the sandbox's processes.
func startSpareThreads() {
	var started sync.WaitGroup
	started.Add(spareThreads)
	for range spareThreads {
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			started.Done()
			started.Wait()
		}()
	}
}
