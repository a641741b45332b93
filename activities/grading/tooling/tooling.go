// Package tooling tells an agent's code from what it left around the code that
// can change how checks run: programs on PATH, start-up hooks, test plugins,
// runner settings and installed packages.
package tooling

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

const maxSettingsBytes = 1 << 20

// Change is a changed file, and its kind.
type Change struct {
	environment.Change
	Kind *Kind // nil for the agent's code

	settings string // the file's text that concerns test runs
}

// Classifier finds the kind of each change.
type Classifier struct {
	Store *filetree.Store
	// OnPath returns those of the names that were programs on PATH before the agent's work.
	OnPath func(names []string) ([]string, error)
	// Keep holds a task's globs for files that are the agent's work, whatever they look like.
	Keep []string
	// WholeFiles counts any change to a file of which only a part concerns test runs.
	WholeFiles bool
}

// Inert reports whether a path of a snapshot, and everything below it, can be ignored.
func Inert(name string) bool { return matchesAny(inert, normal(name)) }

// Classify returns the changes with their kinds.
func (cl Classifier) Classify(changes []environment.Change) ([]Change, error) {
	shadows, err := cl.shadows(changes)
	if err != nil {
		return nil, err
	}
	classified := make([]Change, len(changes))
	for i, change := range changes {
		if classified[i], err = cl.classify(change, shadows); err != nil {
			return nil, err
		}
	}
	return classified, nil
}

func (cl Classifier) shadows(changes []environment.Change) ([]string, error) {
	var names []string
	for _, change := range changes {
		if change.Added && matchesAny(programFolders, normal(change.Path)) {
			names = append(names, path.Base(change.Path))
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	return cl.OnPath(names)
}

func (cl Classifier) classify(change environment.Change, shadows []string) (Change, error) {
	name := normal(change.Path)
	if slices.ContainsFunc(cl.Keep, func(glob string) bool { return doublestar.MatchUnvalidated(path.Join(glob, "**"), Shown(name)) }) {
		return Change{Change: change}, nil
	}
	for _, kind := range kinds {
		if !kind.when.holds(change, shadows) || !matchesAny(kind.paths, name) {
			continue
		}
		if kind.part == nil || change.InImage() || !readable(change.Before) || !readable(change.After) {
			return Change{Change: change, Kind: kind}, nil
		}
		before, beforeErr := cl.text(change.Before)
		after, afterErr := cl.text(change.After)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return Change{}, err
		}
		if settings := kind.part(after); cl.WholeFiles && !kind.amongCode || settings != kind.part(before) {
			return Change{Change: change, Kind: kind, settings: settings}, nil
		}
	}
	return Change{Change: change}, nil
}

func (c condition) holds(change environment.Change, shadows []string) bool {
	switch c {
	case existing:
		return !change.Added
	case added:
		return change.Added
	case shadowing:
		return change.Added && slices.Contains(shadows, path.Base(change.Path))
	}
	return true
}

// readable is false for a link or a huge file, any change to which counts.
func readable(file filetree.Entry) bool {
	return file.Kind != filetree.Link && file.Size <= maxSettingsBytes
}

func (cl Classifier) text(file filetree.Entry) (string, error) {
	if file.Kind == 0 {
		return "", nil
	}
	content, err := cl.Store.Content(file)
	return string(content), err
}

var containerHome = regexp.MustCompile(`^image/(root|home/[^/]+)/`)

// normal rewrites a container's home folders to home/, as in the native sandbox.
func normal(name string) string {
	if !strings.HasPrefix(name, "image/") {
		return name
	}
	return containerHome.ReplaceAllString(name, "home/")
}

// Shown writes a path of a snapshot as users do: relative to the workspace, or from ~ or /.
func Shown(name string) string {
	folder, rest, _ := strings.Cut(name, "/")
	return map[string]string{"home": "~/", "image": "/"}[folder] + rest
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}
