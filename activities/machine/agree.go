package machine

import (
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// Agree gives the answer of the experiment's first trial that asked a question,
// on any worker. That is own in a folder lab, and on a throwaway machine.
func (m *Machine) Agree(question, own string) (string, error) {
	if !m.host.lab.Files.IsShared() || m.isScratch() {
		return own, nil
	}
	key := digest.Of([]string{m.host.experiment, question})
	return notebook.MemoOf[string](m.host.lab, "agreed").Get(key, func() (string, error) { return own, nil })
}
