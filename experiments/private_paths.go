package experiments

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/gitdirs"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Project lists the places on this machine, besides Sandbox.Hidden, that may hold answers or keys.
type Project struct {
	Folders []string // hidden, except for what a sandbox is meant to show in them, such as a toolchain
	Private []string // always hidden: git's history, and .env files
}

// Project finds the experiment's folder and the repositories around it, its tasks and their workspaces.
// A workspace outside any repository stays visible: the agent has its files anyway, and they may be part of a toolchain.
//
// It is worked out from the current files and is not stored, so it also works for plans of earlier releases.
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

// ImportCorpus stores a folder of documentation. It leaves out the private
// paths, and every task and experiment below the folder, listed or not.
func ImportCorpus(ctx context.Context, store *filetree.Store, dir string, private []string) (filetree.ID, error) {
	root, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", fmt.Errorf("there is no folder %s; name one, relative to this file", dir)
	}
	private = slices.Clone(private)
	for i, path := range private {
		if target, err := filepath.EvalSymlinks(path); err == nil {
			private = append(private, target)
		}
		if private[i], err = filepath.Abs(path); err != nil {
			return "", err
		}
	}
	for above := root; above != filepath.Dir(above); above = filepath.Dir(above) {
		if _, isTask := taskAt(above, ""); isTask || slices.Contains(private, above) {
			return "", fmt.Errorf(`%s is part of a task or a lab, which hold answers; move the docs out, or take a workspace's own with "sandbox: [PATH]"`, dir)
		}
	}
	below, err := privatePathsBelow(root)
	if err != nil {
		return "", err
	}
	return store.Import(ctx, filetree.Source{Dir: root, All: true, Exclude: append(private, below...)})
}

// privatePathsBelow finds the tasks and experiments under root, and the files that they name.
func privatePathsBelow(root string) (found []string, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || !entry.IsDir():
			return err
		case entry.Name() == ".git" || entry.Name() == ".nightlab":
			return fs.SkipDir
		}
		if task, isTask := taskAt(path, ""); isTask {
			found = append(found, path)
			if file, err := task.format.Read(path, ""); err == nil {
				found = append(found, file.Private()...)
			}
			return fs.SkipDir
		}
		found = append(found, experimentsIn(path)...)
		return nil
	})
	return found, err
}

var armsKey = regexp.MustCompile(`(?m)^(arms|changes|ablate):`)

// experimentsIn lists the experiment files in dir, and the files that they name. All are kept out
// of workspaces that are folders, so an agent cannot read other arms, and a task has the same digest
// in each of these experiments. For an invalid file it lists whatever was read before the error.
func experimentsIn(dir string) []string {
	var paths []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if !isYAML(path) {
			continue
		}
		if text, err := configfile.ReadText(path); err != nil || !armsKey.MatchString(text) {
			continue
		}
		paths = append(paths, path)
		spec := defaultSpec()
		if doc, err := configfile.Read(path, &spec); err == nil {
			sibling := &File{doc: doc, Experiment: Experiment{Sandbox: Sandbox{Hidden: []string{doc.Absolute(entry.Name())}}}}
			_ = sibling.readArms(spec)
			paths = append(paths, sibling.named...)
		}
	}
	return paths
}
