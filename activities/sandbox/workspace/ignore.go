package workspace

import (
	"path"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// defaultIgnore names logs and caches, which never count as edits.
const defaultIgnore = `
/log/
/tmp/
*.log
nohup.out
.DS_Store
node_modules/
.gradle/
__pycache__/
*.pyc
*.egg-info/
.coverage
.hypothesis/
.mypy_cache/
.pytest_cache/
.ruff_cache/
.tox/
.venv/
`

// ignoreRules says which paths are not the agent's work. The rules are fixed at
// the start, so that editing a .gitignore file hides nothing.
func ignoreRules(store *filetree.Store, origin Origin) (filetree.Skip, error) {
	sources := map[string]bool{}
	err := store.Walk(origin.Source, func(name string, _ filetree.Entry) (bool, error) {
		sources[name] = true
		return true, nil
	})
	if err != nil {
		return nil, err
	}
	own, task := filetree.Ignore{}, filetree.Ignore{}
	own.Add("", defaultIgnore)
	task.Add("", strings.Join(origin.Ignore, "\n"))
	ignored := func(name string, isDir bool) bool {
		return !sources[name] && (path.Base(name) == ".git" || own.Matches(name, isDir) || task.Matches(name, isDir))
	}
	prepared, err := store.Sub(origin.Prepared, workspaceName)
	if err != nil {
		return nil, err
	}
	if err := addIgnoreFile(store, own, "", prepared); err != nil {
		return nil, err
	}
	return ignored, store.Walk(prepared, func(name string, e filetree.Entry) (bool, error) {
		if e.Kind != filetree.Folder || ignored(name, true) {
			return false, nil
		}
		return true, addIgnoreFile(store, own, name, e.ID())
	})
}

func addIgnoreFile(store *filetree.Store, rules filetree.Ignore, dir string, folder filetree.ID) error {
	entries, err := store.List(folder)
	if file := filetree.Find(entries, filetree.IgnoreFile); file.Kind == filetree.File {
		var text []byte
		text, err = store.Content(file)
		rules.Add(dir, string(text))
	}
	return err
}
