package supervisor

import "syscall"

// bell wakes a thread through a pipe. A channel would go through Go's scheduler,
// whose short naps last as long as the supervisor's timer slack.
type bell [2]int

func newBell() (b bell, err error) {
	if err := syscall.Pipe(b[:]); err != nil {
		return b, err
	}
	syscall.CloseOnExec(b[0])
	syscall.CloseOnExec(b[1])
	return b, syscall.SetNonblock(b[1], true)
}

// ring fails only on a full pipe, which has rung already.
func (b bell) ring() { _, _ = syscall.Write(b[1], []byte{0}) }

// wait returns once the bell has rung, and may return sooner.
func (b bell) wait() {
	var rings [512]byte
	_, _ = syscall.Read(b[0], rings[:])
}
