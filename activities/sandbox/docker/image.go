package docker

import (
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

// ErrLost is wrapped by the error for an image that the engine does not have.
var ErrLost = errors.New("the Docker engine does not have the image")

func (e *Engine) inspect(ctx context.Context, image string) (client.ImageInspectResult, error) {
	found, err := e.api.ImageInspect(ctx, image)
	switch {
	case errdefs.IsNotFound(err):
		return found, fmt.Errorf("%w %.19s, which holds this snapshot's files outside the workspace; it was removed, or is on another engine", ErrLost, image)
	case err == nil && found.Config == nil:
		return found, fmt.Errorf("%w: it has no configuration", ErrUnfit)
	}
	return found, err
}

// Find gives the id of an image that the engine has.
func (e *Engine) Find(ctx context.Context, image string) (string, error) {
	found, err := e.inspect(ctx, image)
	return found.ID, err
}

// provide gives the id of an image, and calls obtain first if the engine lacks it.
func (e *Engine) provide(ctx context.Context, image string, obtain func() error) (string, error) {
	return e.once(image, func() (string, error) {
		if id, err := e.Find(ctx, image); !errors.Is(err, ErrLost) {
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
	return e.provide(ctx, image, func() error {
		e.OnWait("pulling the image " + image)
		progress, err := e.api.ImagePull(ctx, image, client.ImagePullOptions{})
		if err == nil {
			err = errors.Join(follow(progress), progress.Close())
		}
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("%w: pulling %s failed: %w\ncheck its name; if it needs a login, run `docker pull %[2]s` first", ErrUnfit, image, err)
		}
		return err
	})
}

// Build gives the id of the image that a stored folder and one of its files
// make, and builds it only if the engine lacks it.
func (e *Engine) Build(ctx context.Context, store *filetree.Store, folder filetree.ID, dockerfile string) (string, error) {
	tag := "nightlab-build:" + digest.Of([]string{string(folder), dockerfile})
	return e.provide(ctx, tag, func() (err error) {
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
			return fmt.Errorf("%w: building it failed: %w", ErrUnfit, err)
		}
		return err
	})
}

func (e *Engine) build(ctx context.Context, dir, dockerfile, tag string) error {
	omit, err := ignored(dir, dockerfile)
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
	return errors.Join(follow(built.Body), built.Body.Close())
}

const ignoreFile = ".dockerignore"

// ignored applies .dockerignore, which engines leave to their clients.
func ignored(dir, dockerfile string) (filetree.Skip, error) {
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

// follow waits for a pull or a build. Its error comes with both ends of the log.
func follow(progress io.Reader) error {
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
