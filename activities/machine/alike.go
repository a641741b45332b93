package machine

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// suits refuses a task that this worker lacks something for. The checks before a
// run saw only one worker, and on another the lack would pass for the agent's failure.
func (h *Host) suits(ctx context.Context, task tasks.Task) error {
	if err := HasVariables(task); err != nil {
		return fmt.Errorf("on this worker, %w", err)
	}
	for _, dir := range h.settings.ReadOnly {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return fmt.Errorf("this worker has no folder %s, which sandbox.read_only names; every worker needs it at that path", dir)
		}
	}
	if h.onDocker(task) {
		return nil // every worker gets the same image
	}
	missing, err := h.Missing(ctx, task)
	if len(missing) > 0 {
		return fmt.Errorf("this worker's sandbox lacks %s, which the task %s requires; install it on every worker", strings.Join(missing, ", "), task.Name)
	}
	return err
}

// Agree gives the answer of the experiment's first trial that asked a question,
// on any worker. That is own in a folder lab, and on a throwaway machine.
func (m *Machine) Agree(question, own string) (string, error) {
	if !m.host.lab.Files.IsShared() || m.isScratch() {
		return own, nil
	}
	key := digest.Of([]string{m.host.experiment, question})
	return notebook.MemoOf[string](m.host.lab, "agreed").Get(key, func() (string, error) { return own, nil })
}
