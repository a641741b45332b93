package experiments

import (
	"context"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// LoadAs is Load with a name in place of the file's own. The name must pass tasks.CheckName, or be empty for no change.
func LoadAs(ctx context.Context, name, path string, store *filetree.Store, lab string, history History) (*File, error) {
	if name == "" {
		return Load(ctx, path, store, lab, history)
	}
	file, err := Load(ctx, path, store, lab, renamedHistory{history, name})
	if err != nil {
		return nil, err
	}
	file.Name = name
	return file, nil
}

// renamedHistory answers for the new name, so that the experiment inherits no
// design or choice of tasks from one that is stored under the file's own name.
type renamedHistory struct {
	History
	name string
}

func (h renamedHistory) Stored(string) (Experiment, error) { return h.History.Stored(h.name) }

func (h renamedHistory) Tasks(experiment Experiment) (map[string]TaskHistory, error) {
	experiment.Name = h.name
	return h.History.Tasks(experiment)
}

func (h renamedHistory) MaxBlocks(experiment Experiment) int {
	experiment.Name = h.name
	return h.History.MaxBlocks(experiment)
}
