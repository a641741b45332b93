package supervisor

import (
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"
	"unsafe"
)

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
