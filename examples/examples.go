// Package examples embeds the experiments that `nightlab init` writes.
package examples

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// Names lists the examples that need only bash and a scripted model.
var Names = []string{"ablate", "changes", "demo", "docs", "forking", "looping", "quiz"}

//go:embed ablate changes demo docs forking looping quiz
var folders embed.FS

// shared holds, by example, the folder of tasks that others use too, by its path in the repository.
var shared = map[string]string{"demo": "tasks/slug", "changes": "tasks"}

// Files gives the text of an example's files by path, with its own copy of the tasks that it shares.
func Files(name string) (map[string]string, error) {
	if !slices.Contains(Names, name) {
		return nil, badinput.Errorf("there is no example %q; choose one of %s", name, strings.Join(Names, ", "))
	}
	files := map[string]string{}
	if err := read(files, name, "."); err != nil {
		return nil, err
	}
	for owner, dir := range shared {
		if used := path.Join("..", owner, dir); strings.Contains(files["experiment.yaml"], used) {
			for file, text := range files {
				files[file] = strings.ReplaceAll(text, used, dir)
			}
			return files, read(files, owner, dir)
		}
	}
	return files, nil
}

func read(into map[string]string, example, dir string) error {
	return fs.WalkDir(folders, path.Join(example, dir), func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := folders.ReadFile(file)
		into[strings.TrimPrefix(file, example+"/")] = string(content)
		return err
	})
}
