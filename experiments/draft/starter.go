package draft

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/examples"
	"github.com/nightlab-dev/nightlab/experiments/schemas"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

var starterKinds = map[string]schemas.Kind{
	"experiment.yaml": schemas.Experiment, "before.yaml": schemas.Experiment, tasks.FileName: schemas.Task, "model.yaml": schemas.Script,
}

// Starter writes an example into dir, with schemas. It writes nothing if any of its paths is taken.
func Starter(dir, example string) error {
	files, err := examples.Files(example)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		top, _, _ := strings.Cut(name, "/")
		path := filepath.Join(dir, top)
		if hostpath.ExistsOrIsLink(path) {
			return badinput.Errorf("%s exists already; name another folder, as in `nightlab init evals`", path)
		}
	}
	for name, text := range files {
		if kind, ok := starterKinds[filepath.Base(name)]; ok {
			text = kind.AddTo(name, text)
		}
		if err := create(filepath.Join(dir, name), text); err != nil {
			return err
		}
	}
	return ensureSchemas(dir, schemas.Kinds...)
}

// ensureSchemas leaves alone a file that is there already.
func ensureSchemas(dir string, kinds ...schemas.Kind) error {
	for _, kind := range kinds {
		text, err := kind.JSON()
		if err == nil {
			err = create(filepath.Join(dir, kind.FileName()), text)
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
