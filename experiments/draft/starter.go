package draft

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/examples"
	"github.com/nightlab-dev/nightlab/experiments/schemas"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

var starterKinds = map[string]schemas.Kind{"experiment.yaml": schemas.Experiment, tasks.FileName: schemas.Task, "model.yaml": schemas.Script}

// Starter writes the demo into dir, with schemas. It writes nothing if any of the demo is in the way.
func Starter(dir string) error {
	demo, err := fs.Sub(examples.Demo, "demo")
	if err != nil {
		return err
	}
	entries, err := fs.ReadDir(demo, ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if _, err := os.Lstat(path); err == nil {
			return badinput.Errorf("%s exists already; name another folder, as in `nightlab init evals`", path)
		}
	}
	err = fs.WalkDir(demo, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(demo, path)
		if err != nil {
			return err
		}
		text := string(content)
		if kind, ok := starterKinds[entry.Name()]; ok {
			text = kind.Point(path, text)
		}
		return create(filepath.Join(dir, path), text)
	})
	if err != nil {
		return err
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
