//go:build !linux

package supervisor

import (
	"errors"
	"syscall"
)

// tree follows commands by process group, which a process can leave.
type tree struct {
	groups map[int]int // by request ID
}

func isolate([]string) error { return errors.New("namespaces need Linux") }

func segmentKiB() (int, error) { return 0, errors.ErrUnsupported }

func becomeParent() error { return nil }

func (t *tree) start(id int, argv []string, attr *syscall.ProcAttr) (int, error) {
	pid, err := syscall.ForkExec(argv[0], argv, attr)
	if err != nil {
		return 0, err
	}
	if t.groups == nil {
		t.groups = map[int]int{}
	}
	t.signalAll(0)
	t.groups[id] = pid
	return pid, nil
}

// signalAll also forgets the groups that have ended, as their IDs get reused.
func (t *tree) signalAll(sig syscall.Signal) {
	for id, group := range t.groups {
		if syscall.Kill(-group, sig) != nil {
			delete(t.groups, id)
		}
	}
}

func (t *tree) killCommand(id, _ int) error {
	if group, ok := t.groups[id]; ok {
		signal(-group, syscall.SIGKILL)
	}
	return nil
}

func (t *tree) killAll() { t.signalAll(syscall.SIGKILL) }

func (t *tree) pause() error {
	t.signalAll(syscall.SIGSTOP)
	return nil
}

func (t *tree) resume() { t.signalAll(syscall.SIGCONT) }
