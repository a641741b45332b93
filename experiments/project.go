package experiments

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/gitdirs"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Project is where on this machine an experiment's answers and keys may lie, besides Sandbox.Hidden.
type Project struct {
	Folders []string // hidden, except for what a sandbox is meant to show in them, such as a toolchain
	Private []string // always hidden: git's history, and .env files
}

// Project finds the experiment's folder, and the repositories around it, its tasks and their workspaces.
// A workspace outside any repository stays in sight: the agent has its files anyway, and they may be part of a toolchain.
//
// It looks at the files as they are now, so it is no part of a plan, and any stored plan has one.
func (e Experiment) Project() Project {
	if e.Source() == "" {
		return Project{}
	}
	folders, private := map[string]bool{filepath.Dir(e.Source()): true}, map[string]bool{}
	sources := sourcesOf(e.Sandbox.Hidden)
	for _, repository := range gitdirs.Around(slices.Concat(e.Sandbox.Hidden, sources)) {
		for _, dir := range repository.Worktrees {
			folders[dir] = true
		}
		for _, dir := range repository.History {
			private[dir] = true
		}
	}
	for dir := range withParents(slices.Concat(sources, lists.Map(e.Sandbox.Hidden, filepath.Dir), slices.Collect(maps.Keys(folders)))) {
		for _, file := range envFilesIn(dir) {
			private[file] = true
		}
	}
	return Project{Folders: slices.Sorted(maps.Keys(folders)), Private: slices.Sorted(maps.Keys(private))}
}

// sourcesOf lists the folders that the tasks among paths take their workspaces from.
func sourcesOf(paths []string) (sources []string) {
	for _, path := range paths {
		if task, isTask := taskAt(path, ""); isTask {
			if file, err := task.format.Read(path, ""); err == nil {
				sources = append(sources, file.Sources()...)
			}
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}

// withParents adds every folder above dirs, since programs look there too for a .env file.
func withParents(dirs []string) map[string]bool {
	all := map[string]bool{}
	for _, dir := range dirs {
		for ; !all[dir]; dir = filepath.Dir(dir) {
			all[dir] = true
		}
	}
	return all
}

// envFilesIn lists .env, .env.local, .envrc and the like. A folder of such a name is a virtual environment.
func envFilesIn(dir string) []string {
	matches, _ := filepath.Glob(filepath.Join(globEscapes.Replace(dir), ".env*")) // the pattern is well formed
	return slices.DeleteFunc(matches, func(path string) bool { return !hostpath.IsFile(path) })
}
