package sandbox

import (
	_ "embed"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nightlab-dev/nightlab/activities/sandbox/internal/supervisor"
)

// smallSupervisor is the supervisor as a program of its own. The Go runtime
// starts several times sooner in that than in all of nightlab. Only
// scripts/build fills it in, since `go install` builds one program.
//
//go:embed supervisor.bin
var smallSupervisor string

const (
	// ownProgram names this program even after its file is replaced or deleted.
	ownProgram = "/proc/self/exe"
	// programOnStdin needs no file on disk. No command inherits that input.
	programOnStdin = "/proc/self/fd/0"
)

var smallProgram = sync.OnceValues(func() (*os.File, error) { return loadProgram(smallSupervisor) })

// spawn starts child as a supervisor.
func spawn(child *exec.Cmd) error {
	child.Path = ownProgram
	if program, err := smallProgram(); err == nil {
		child.Path, child.Stdin = programOnStdin, program
	}
	// The Go runtime's monitor thread would wake every 20 µs while the supervisor
	// waits in a system call. It inherits this slack, which lets it sleep longer.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	setTimerSlack(2 * time.Millisecond)
	defer setTimerSlack(0)
	return child.Start()
}

// setTimerSlack affects the calling thread; 0 restores its default. Failure costs only time.
func setTimerSlack(slack time.Duration) {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0)
}

// loadProgram puts a program in memory that no one can change, and tries it. It
// fails if the program is empty, or the host forbids running such files.
func loadProgram(content string) (*os.File, error) {
	fd, err := unix.MemfdCreate(supervisor.Name, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	program := os.NewFile(uintptr(fd), supervisor.Name)
	if _, err = program.WriteString(content); err == nil {
		_, err = unix.FcntlInt(program.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK|unix.F_SEAL_SEAL)
	}
	if err == nil {
		err = (&exec.Cmd{Path: programOnStdin, Stdin: program, Env: []string{}}).Run()
	}
	if err != nil {
		release(program)
		return nil, err
	}
	return program, nil
}
