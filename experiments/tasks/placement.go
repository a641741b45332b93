package tasks

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// MaxPlacedBytes bounds the files of one placement, which pass through memory.
const MaxPlacedBytes = 512 << 20

type placedKey struct {
	name, from, except, text string
	executable               bool
}

// importSteps stores the files that a task's steps place.
func (im *Importer) importSteps(ctx context.Context, task Task) error {
	for step := range task.Steps() {
		for i, files := range step.Files {
			if files.From == "" && files.Tree != "" { // steps may share a list
				continue
			}
			stored, err := im.importPlacement(ctx, files)
			if err != nil {
				return fmt.Errorf("cannot read the files for %s: %w", files.At, err)
			}
			step.Files[i] = stored
		}
	}
	return nil
}

func (im *Importer) importPlacement(ctx context.Context, files Placement) (stored Placement, err error) {
	key := placedKey{from: files.From, except: strings.Join(files.Except, "\x00"), text: files.Text, executable: files.Executable}
	stored.At = path.Clean(files.At)
	if !hostpath.IsDir(files.From) {
		stored.At, key.name = path.Dir(stored.At), path.Base(stored.At)
	}
	if stored.Tree = im.placed[key]; stored.Tree != "" {
		return stored, nil
	}
	if key.name == "" {
		stored.Tree, err = im.store.Import(ctx, filetree.Source{Dir: realPath(files.From), All: true, Exclude: slices.Concat(im.exclude, files.Except)})
	} else {
		stored.Tree, err = im.importFile(key)
	}
	im.placed[key] = stored.Tree
	if err == nil && stored.Tree == "" { // an empty folder must not look like an empty Text
		stored.From = files.From
	}
	return stored, err
}

func (im *Importer) importFile(file placedKey) (filetree.ID, error) {
	content := []byte(file.text)
	if file.from != "" {
		info, err := os.Stat(file.from)
		if err != nil {
			return "", err
		}
		file.executable = file.executable || info.Mode()&0o100 != 0
		if content, err = yamlfile.ReadBytes(file.from, MaxPlacedBytes); err != nil {
			return "", err
		}
	}
	return im.store.ImportFile(file.name, content, file.executable)
}
