package experiments

import (
	"path/filepath"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// experimentsInCommit lists the experiment files that a commit of the repository at root has in this experiment's folder.
func (f *File) experimentsInCommit(root string, commit filetree.ID) (paths []string) {
	dir, _ := filepath.EvalSymlinks(filepath.Dir(f.Source())) // the file was just read
	for _, entry := range f.store.ListHostFolder(commit, root, dir) {
		if !isYAML(entry.Name) || entry.Size > configfile.MaxTextBytes {
			continue
		}
		if text, err := f.store.Content(entry); err == nil && armsKey.Match(text) {
			paths = append(paths, filepath.Join(dir, entry.Name))
		}
	}
	return paths
}

func isYAML(name string) bool { return filepath.Ext(name) == ".yaml" || filepath.Ext(name) == ".yml" }

// KeepingWorkspacesOf gives each task the workspace that it has in stored, if that is its former one.
func (e Experiment) KeepingWorkspacesOf(stored Experiment) Experiment {
	if len(e.FormerWorkspaces) == 0 {
		return e
	}
	kept := map[string]filetree.ID{}
	for _, task := range stored.Tasks {
		if former, has := e.FormerWorkspaces[task.Name]; has && former == task.Workspace {
			kept[task.Name] = former
		}
	}
	e.Tasks = slices.Clone(e.Tasks)
	for i, task := range e.Tasks {
		if former, has := kept[task.Name]; has {
			e.Tasks[i].Workspace = former
		}
	}
	return e
}
