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

	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

const maxSettingsBytes = 1 << 20

// Change is a changed file, and its kind.
type Change struct {
	machine.Change
	Kind *Kind // nil for the agent's code

	settings string // the file's text that concerns test runs
}

// Sorter gives changes their kinds.
type Sorter struct {
	Store *filetree.Store
	// OnPath gives those of the names that were programs on PATH before the agent's work.
	OnPath func(names []string) ([]string, error)
	// Keep holds a task's globs for files that are the agent's work, whatever they look like.
	Keep []string
	// WholeFiles counts any change to a file of which only a part concerns test runs.
	WholeFiles bool
}

// Inert reports whether a path of a snapshot, and all below it, can be passed over.
func Inert(name string) bool { return matchesAny(inert, normal(name)) }

// Sort gives each change its kind.
func (s Sorter) Sort(changes []machine.Change) ([]Change, error) {
	shadows, err := s.shadows(changes)
	if err != nil {
		return nil, err
	}
	sorted := make([]Change, len(changes))
	for i, change := range changes {
		if sorted[i], err = s.sort(change, shadows); err != nil {
			return nil, err
		}
	}
	return sorted, nil
}

func (s Sorter) shadows(changes []machine.Change) ([]string, error) {
	var names []string
	for _, change := range changes {
		if change.Added && matchesAny(programFolders, normal(change.Path)) {
			names = append(names, path.Base(change.Path))
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	return s.OnPath(names)
}

func (s Sorter) sort(change machine.Change, shadows []string) (Change, error) {
	name := normal(change.Path)
	if slices.ContainsFunc(s.Keep, func(glob string) bool { return doublestar.MatchUnvalidated(path.Join(glob, "**"), Shown(name)) }) {
		return Change{Change: change}, nil
	}
	for _, kind := range kinds {
		if !kind.when.holds(change, shadows) || !matchesAny(kind.paths, name) {
			continue
		}
		if kind.part == nil || change.InImage() || !readable(change.Before) || !readable(change.After) {
			return Change{Change: change, Kind: kind}, nil
		}
		before, beforeErr := s.text(change.Before)
		after, afterErr := s.text(change.After)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return Change{}, err
		}
		if settings := kind.part(after); s.WholeFiles && !kind.amongCode || settings != kind.part(before) {
			return Change{Change: change, Kind: kind, settings: settings}, nil
		}
	}
	return Change{Change: change}, nil
}

func (c condition) holds(change machine.Change, shadows []string) bool {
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

func (s Sorter) text(file filetree.Entry) (string, error) {
	if file.Kind == 0 {
		return "", nil
	}
	content, err := s.Store.Content(file)
	return string(content), err
}

var containerHome = regexp.MustCompile(`^image/(root|home/[^/]+)/`)

// normal gives a container's homes the name that the native sandbox's has.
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
