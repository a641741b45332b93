// Package gitdirs finds the folders that a git repository keeps its files in.
// It reads git's own files, since git refuses to work on a repository that another user owns.
package gitdirs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// Repository is the absolute paths that hold a repository's files.
type Repository struct {
	Worktrees []string // every checkout of it
	History   []string // its git folders, and those that it borrows objects from
}

// Around lists every repository that holds one of the absolute paths, as written or where its links lead.
func Around(paths []string) (found []Repository) {
	seen := map[string]bool{}
	for _, path := range paths {
		for _, dir := range []string{path, hostpath.Resolve(path)} {
			for ; !seen[dir]; dir = filepath.Dir(dir) {
				seen[dir] = true
				if repository, ok := at(dir); ok {
					found = append(found, repository)
				}
			}
		}
	}
	return found
}

func at(dir string) (r Repository, found bool) {
	gitDir := filepath.Join(dir, ".git")
	switch {
	case hostpath.Exists(gitDir):
		r.Worktrees = []string{dir}
	case hostpath.IsFile(filepath.Join(dir, "HEAD")) && hostpath.IsDir(filepath.Join(dir, "objects")): // a bare one
		gitDir = dir
	default:
		return r, false
	}
	// In a linked worktree or a submodule, .git is a file that names the real folder.
	gitDir = pathIn(gitDir, gitDir)
	common := pathIn(filepath.Join(gitDir, "commondir"), gitDir)
	if filepath.Base(common) == ".git" {
		r.Worktrees = append(r.Worktrees, filepath.Dir(common))
	}
	linked, _ := os.ReadDir(filepath.Join(common, "worktrees")) // most have none
	for _, entry := range linked {
		if dotGit := pathIn(filepath.Join(common, "worktrees", entry.Name(), "gitdir"), ""); dotGit != "" {
			r.Worktrees = append(r.Worktrees, filepath.Dir(dotGit))
		}
	}
	objects := filepath.Join(common, "objects")
	r.History = append([]string{gitDir, common}, pathsIn(filepath.Join(objects, "info", "alternates"), objects)...)
	slices.Sort(r.Worktrees)
	slices.Sort(r.History)
	return Repository{Worktrees: slices.Compact(r.Worktrees), History: slices.Compact(r.History)}, true
}

// pathIn gives the path that a file names, or else the fallback.
func pathIn(file, fallback string) string {
	if paths := pathsIn(file, filepath.Dir(file)); len(paths) > 0 {
		return paths[0]
	}
	return fallback
}

// pathsIn reads a file with a path on each line. Relative ones start from base.
func pathsIn(file, base string) (paths []string) {
	text, _ := os.ReadFile(file) // most repositories lack most of these files
	for line := range strings.Lines(string(text)) {
		path := strings.TrimSpace(strings.TrimPrefix(line, "gitdir:"))
		if path == "" || strings.HasPrefix(path, "#") {
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(hostpath.Resolve(base), path)
		}
		paths = append(paths, filepath.Clean(path))
	}
	return paths
}
