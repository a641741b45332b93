package machine

import (
	"errors"

	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Snapshot stores the files, with any processes paused meanwhile.
func (m *Machine) Snapshot() (filetree.ID, error) { return m.snapshot(m.host.keepsEverySnapshot) }

// Keep is Snapshot for files that a record will name.
func (m *Machine) Keep() (filetree.ID, error) { return m.snapshot(true) }

// Seal ends every process and stores the files that carry forward.
func (m *Machine) Seal() (filetree.ID, error) {
	if err := errors.Join(m.Stop(), m.ClearTmp()); err != nil {
		return "", err
	}
	return m.Snapshot()
}

func (m *Machine) snapshot(forGood bool) (filetree.ID, error) {
	id, err := m.storeFiles(forGood)
	if err != nil {
		return "", err
	}
	return id, m.sendImage(id) // the processes are running again
}

func (m *Machine) storeFiles(forGood bool) (id filetree.ID, err error) {
	if m.unsaved != nil {
		return "", m.unsaved
	}
	if err := m.host.DiskFull(); err != nil { // the files may have lost a write, or be what filled the disk
		return "", err
	}
	if m.box == nil {
		return m.Workspace.Snapshot()
	}
	err = m.box.WhilePaused(func() error {
		if box, ok := m.box.(*docker.Sandbox); ok {
			if err := m.checkpoint(box, forGood); err != nil {
				return err
			}
		}
		id, err = m.Workspace.Snapshot()
		return err
	})
	return id, err
}
