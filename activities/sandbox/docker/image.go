package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/jsonstream"
	"github.com/moby/moby/client"
	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// ErrImageMissing is wrapped by the error for an image that the engine does not have.
var ErrImageMissing = errors.New("the Docker engine does not have the image")

func (e *Engine) inspect(ctx context.Context, image string) (client.ImageInspectResult, error) {
	found, err := e.api.ImageInspect(ctx, image)
	switch {
	case errdefs.IsNotFound(err):
		return found, fmt.Errorf("%w %.19s, which holds this snapshot's files outside the workspace; it was removed, or is on another engine", ErrImageMissing, image)
	case err == nil && found.Config == nil:
		return found, fmt.Errorf("%w: it has no configuration", ErrUnusableImage)
	}
	return found, err
}

// Find gives the id of an image that the engine has.
func (e *Engine) Find(ctx context.Context, image string) (string, error) {
	found, err := e.inspect(ctx, image)
	return found.ID, err
}

// ensureImage gives the id of an image, and calls obtain first if the engine lacks it.
func (e *Engine) ensureImage(ctx context.Context, image string, obtain func() error) (string, error) {
	return e.once(image, func() (string, error) {
		if id, err := e.Find(ctx, image); !errors.Is(err, ErrImageMissing) {
			return id, err
		}
		if err := obtain(); err != nil {
			return "", err
		}
		return e.Find(ctx, image)
	})
}

// Pull gives the id of an image, and fetches it only if the engine lacks it.
func (e *Engine) Pull(ctx context.Context, image string) (string, error) {
	return e.ensureImage(ctx, image, func() error {
		e.OnWait("pulling the image " + image)
		progress, err := e.api.ImagePull(ctx, image, client.ImagePullOptions{})
		if err == nil {
			err = errors.Join(awaitProgress(progress), progress.Close())
		}
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("%w: pulling %s failed: %w\ncheck its name; if it needs a login, run `docker pull %[2]s` first", ErrUnusableImage, image, err)
		}
		return err
	})
}

// Build gives the id of the image that a stored folder and one of its files
// make, and builds it only if the engine lacks it.
func (e *Engine) Build(ctx context.Context, store *filetree.Store, folder filetree.ID, dockerfile string) (string, error) {
	tag := "nightlab-build:" + digest.Of([]string{string(folder), dockerfile})
	return e.ensureImage(ctx, tag, func() (err error) {
		e.OnWait("building an image from " + dockerfile + "; it is kept for later runs")
		dir, err := os.MkdirTemp("", process.ScratchPrefix())
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, filetree.RemoveAll(dir)) }()
		if err := store.Extract(folder, dir); err != nil {
			return err
		}
		if err = e.build(ctx, dir, dockerfile, tag); err != nil && ctx.Err() == nil {
			return fmt.Errorf("%w: building it failed: %w", ErrUnusableImage, err)
		}
		return err
	})
}

func (e *Engine) build(ctx context.Context, dir, dockerfile, tag string) error {
	omit, err := dockerignore(dir, dockerfile)
	if err != nil {
		return fmt.Errorf("%s: %w", ignoreFile, err)
	}
	content := piped(archive{dir: dir, omit: omit}.write)
	// Its own error, if any, comes back from the request.
	defer func() { _ = content.Close() }()
	built, err := e.api.ImageBuild(ctx, content, client.ImageBuildOptions{Dockerfile: dockerfile, Tags: []string{tag}, Remove: true, ForceRemove: true})
	if err != nil {
		return err
	}
	return errors.Join(awaitProgress(built.Body), built.Body.Close())
}

const ignoreFile = ".dockerignore"

// dockerignore applies .dockerignore, which engines leave to their clients.
func dockerignore(dir, dockerfile string) (filetree.Skip, error) {
	text, err := os.ReadFile(filepath.Join(dir, ignoreFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	patterns, err := ignorefile.ReadAll(strings.NewReader(string(text)))
	if err != nil {
		return nil, err
	}
	matcher, err := patternmatcher.New(patterns)
	if err != nil {
		return nil, err
	}
	return func(name string, isDir bool) bool {
		matches, _ := matcher.MatchesOrParentMatches(name) // New has checked the patterns
		mayHoldException := isDir && matcher.Exclusions()
		return matches && !mayHoldException && name != dockerfile && name != ignoreFile
	}, nil
}

// The builder paints a step's standard error red.
var uncolour = strings.NewReplacer("\x1b[91m", "", "\x1b[0m", "")

// awaitProgress waits for a pull or a build. Its error comes with both ends of the log.
func awaitProgress(progress io.Reader) error {
	log := sandbox.NewCapture(4 << 10)
	for messages := json.NewDecoder(progress); ; {
		var message jsonstream.Message
		switch err := messages.Decode(&message); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case message.Error != nil:
			return errors.New(strings.TrimSpace(message.Error.Message + "\n" + log.Result().Output))
		}
		log.Add([]byte(uncolour.Replace(message.Stream)))
	}
}

// Hold keeps an image from being pruned, by tagging it REPOSITORY:HOLDER.ID.
func (e *Engine) Hold(ctx context.Context, repository, holder, image string) error {
	_, id, _ := strings.Cut(image, ":")
	_, err := e.api.ImageTag(ctx, client.ImageTagOptions{Source: image, Target: repository + ":" + holder + "." + id[:min(len(id), 12)]})
	return err
}

// Release removes the tags of Hold for which over is true. An image goes with its last tag, unless
// another is built on it. Errors are ignored, since a failed clean-up must not change a result.
func (e *Engine) Release(ctx context.Context, repository string, over func(holder, image string) bool) {
	found, _ := e.api.ImageList(ctx, client.ImageListOptions{Filters: client.Filters{}.Add("reference", repository)})
	for _, image := range found.Items {
		for _, tag := range image.RepoTags {
			hold, ours := strings.CutPrefix(tag, repository+":")
			if holder, _, _ := strings.Cut(hold, "."); ours && over(holder, image.ID) {
				_, _ = e.api.ImageRemove(ctx, tag, client.ImageRemoveOptions{PruneChildren: true})
			}
		}
	}
}

// Export stores an image. The engine reads out all its layers, though only what
// the store lacks is written.
func (e *Engine) Export(ctx context.Context, store *filetree.Store, image string) (filetree.ID, error) {
	saved, err := e.api.ImageSave(ctx, []string{image})
	if err != nil {
		return "", err
	}
	defer func() { _ = saved.Close() }() // it was only read
	stored, err := store.ImportArchive(saved)
	if err != nil {
		return "", err
	}
	// An engine that fails between two files just ends the archive.
	if _, err := store.Lookup(stored, "manifest.json"); err != nil {
		return "", fmt.Errorf("the Docker engine gave only part of the image %.19s; is its disk full?", image)
	}
	return stored, nil
}

// Import gives the engine an image that Export stored. The caller must Hold it.
func (e *Engine) Import(ctx context.Context, store *filetree.Store, image string, stored filetree.ID) error {
	_, err := e.ensureImage(ctx, image, func() error {
		e.OnWait(fmt.Sprintf("fetching the image %.19s from the lab", image))
		if err := store.Fetch(stored); err != nil {
			return err
		}
		content := piped(func(w io.Writer) error { return store.WriteArchive(stored, w) })
		// Its own error, if any, comes back from the request.
		defer func() { _ = content.Close() }()
		progress, err := e.api.ImageLoad(ctx, content)
		if err != nil {
			return err
		}
		return cmp.Or(awaitProgress(progress), progress.Close())
	})
	if errors.Is(err, ErrImageMissing) {
		return fmt.Errorf("this Docker engine gave the image %.19s another id; use containerd's image store on every worker, or on none", image)
	}
	return err
}
