package environment

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const imagePrefix = "image"

// Change is a file that differs from the task's prepared one. Its path begins with
// workspace/, home/ or, for the rest of a container, image/.
type Change struct {
	filetree.Change // with no entries for a file in an image
	Added           bool
}

// InImage reports whether the file is in a container's image.
func (c Change) InImage() bool { return strings.HasPrefix(c.Path, imagePrefix+"/") }

// ChangesIn lists how a snapshot differs from the prepared one, ignored files included.
func (h *Host) ChangesIn(origin workspace.Origin, snapshot filetree.ID, skip filetree.Skip) ([]Change, error) {
	files, err := workspace.Compare(h.lab.Files, origin.Prepared, snapshot, skip)
	if err != nil {
		return nil, err
	}
	changes := lists.Map(files, func(file filetree.Change) Change { return Change{Change: file, Added: file.Before.Kind == 0} })
	inImage, err := h.imageChanges(origin, snapshot)
	for _, change := range inImage {
		if name := imagePrefix + change.Path; !skip(name, false) {
			changes = append(changes, Change{Change: filetree.Change{Path: name}, Added: change.Added})
		}
	}
	return changes, err
}

// layers is the memo of what each committed image changed, which the engine cannot report afterwards.
func (h *Host) layers(image string) (notebook.Memo[docker.Layer], string) {
	return notebook.MemoOf[docker.Layer](h.lab, "layers"), strings.TrimPrefix(image, "sha256:")
}

func (h *Host) noteLayer(image string, layer docker.Layer) error {
	memo, key := h.layers(image)
	_, err := memo.Get(key, func() (docker.Layer, error) { return layer, nil })
	return err
}

var errNoLayer = errors.New("an earlier release made the image")

// imageChanges follows a snapshot's image back to the prepared one.
func (h *Host) imageChanges(origin workspace.Origin, snapshot filetree.ID) ([]docker.Change, error) {
	prepared, preparedErr := workspace.ImageOf(h.lab.Files, origin.Prepared)
	image, err := workspace.ImageOf(h.lab.Files, snapshot)
	if err := errors.Join(preparedErr, err); err != nil {
		return nil, err
	}
	var all docker.Layer
	for image != prepared {
		memo, key := h.layers(image)
		layer, err := memo.Get(key, func() (docker.Layer, error) { return docker.Layer{}, errNoLayer })
		if errors.Is(err, errNoLayer) {
			break
		}
		if err != nil {
			return nil, err
		}
		all, image = layer.FollowedBy(all), layer.Base
	}
	return all.Changes, nil
}

// StartWithout starts the sandbox with some changes undone, so that those files are as the task prepared them.
func (e *Environment) StartWithout(ctx context.Context, changes []Change, access Access) error {
	var inImage []docker.Change
	for _, change := range changes {
		if change.InImage() {
			inImage = append(inImage, docker.Change{Path: strings.TrimPrefix(change.Path, imagePrefix), Added: change.Added})
		} else if err := e.RestorePath(change.Path); err != nil {
			return err
		}
	}
	if err := e.Start(ctx, access); err != nil || len(inImage) == 0 {
		return err
	}
	prepared, err := workspace.ImageOf(e.host.lab.Files, e.origin.Prepared)
	if err == nil {
		err = e.host.fetchImage(ctx, e.holder(e.draftsHolder()), prepared)
	}
	if err != nil {
		return err
	}
	return e.box.(*docker.Sandbox).Undo(ctx, inImage, prepared)
}

const removeAdded = `while IFS= read -rd '' name; do
	case $name in home/*) rm -rf -- "$HOME/${name#*/}" ;; *) rm -rf -- "./${name#*/}" ;; esac || exit
done`

// RemoveAdded removes new files from the workspace and the home of a started sandbox.
func (e *Environment) RemoveAdded(ctx context.Context, changes []Change) error {
	if len(changes) == 0 {
		return nil
	}
	names := lists.Map(changes, func(change Change) string { return change.Path + "\x00" })
	return e.runInternal(ctx, sandbox.Command{Script: removeAdded, Stdin: []byte(strings.Join(names, "")), User: tasks.Root})
}

const findPrograms = `while IFS= read -r name; do ! type -P -- "$name" >/dev/null || echo "$name"; done`

// OnPath returns those of the names that are programs on PATH in a task's prepared sandbox.
func (h *Host) OnPath(ctx context.Context, origin workspace.Origin, names []string) ([]string, error) {
	var found sandbox.Result
	input := []byte(strings.Join(names, "\n") + "\n")
	err := h.InScratch(ctx, origin, origin.Prepared, Access{}, func(ctx context.Context, untouched *Environment) (err error) {
		found, err = untouched.Run(ctx, sandbox.Command{Script: findPrograms, Stdin: input, Timeout: time.Minute, MaxOutput: 2 * len(input)})
		return err
	})
	return strings.FieldsFunc(found.Output, func(r rune) bool { return r == '\n' }), err
}
