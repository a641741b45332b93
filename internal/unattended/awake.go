package unattended

import (
	"cmp"
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const inhibitorTimeout = 10 * time.Second

// KeepAwake keeps the machine from sleeping until release is called or this process dies.
// The inhibitor runs cat on a pipe from here, which even kill -9 closes.
func KeepAwake() (release func(), err error) {
	command := exec.Command("systemd-inhibit", "--what=sleep", "--who=nightlab", "--why=An experiment is running", "cat")
	if runtime.GOOS == "darwin" {
		command = exec.Command("caffeinate", "-is", "cat")
	}
	var stderr strings.Builder
	command.Stderr, command.SysProcAttr = &stderr, &syscall.SysProcAttr{Setpgid: true}
	in, err := command.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	// An echo proves that the inhibitor took its lock and went on to run cat.
	defer time.AfterFunc(inhibitorTimeout, func() { _ = killGroup(command) }).Stop()
	_, _ = in.Write([]byte{'\n'})
	if _, err := out.Read(make([]byte, 1)); err != nil {
		_ = command.Wait() // its standard error says more than its exit code
		return nil, fmt.Errorf("%s: %s", command.Args[0], cmp.Or(strings.TrimSpace(stderr.String()), command.ProcessState.String()))
	}
	return func() {
		_ = in.Close()
		_ = command.Wait() // the lock has gone, however it ended
	}, nil
}

func killGroup(command *exec.Cmd) error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
