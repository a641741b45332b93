package experiments

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// LoadTask loads the task in dir as the experiment file at path would, whether or not that lists it.
// The result has the file's sandbox settings, that one task, and no arms.
func LoadTask(ctx context.Context, path, dir string, store *filetree.Store, lab string) (Experiment, error) {
	spec := defaultSpec()
	doc, err := configfile.Read(path, &spec)
	if err != nil {
		return Experiment{}, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return Experiment{}, err
	}
	spec.Tasks, spec.Where = []string{dir}, ""
	f := &File{doc: doc, store: store, Experiment: Experiment{Sandbox: Sandbox{Kind: spec.Sandbox.Kind, Hidden: []string{doc.Absolute(filepath.Base(path))}}}}
	if err := cmp.Or(f.readSandbox(spec), f.readLimits(spec), f.readTasks(spec), f.readPassEnv(spec)); err != nil {
		return Experiment{}, err
	}
	err = f.importTasks(ctx, f.newImporter([]string{lab}, nil))
	return f.Experiment, err
}

// ParseModel reads a model that is written as the value of "model:". Errors call it by name.
func ParseModel(name, written string) (Model, error) {
	var spec struct {
		Model *modelSpec `yaml:"model"`
	}
	doc, err := configfile.Decode(name, []byte("model: "+written), &spec)
	if err != nil {
		return Model{}, err
	}
	f, draft := &File{doc: doc}, modelDraft{Model: Model{API: OpenAIChat, Patience: defaultPatience}}
	if err := f.applyModel(&draft, spec.Model, configfile.At("model")); err != nil {
		return Model{}, err
	}
	return draft.Model, f.checkModelComplete(name, draft)
}
