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
var Names = []string{"demo", "docs", "forking", "looping", "quiz"}

//go:embed demo docs forking looping quiz
var folders embed.FS

// Some examples use this task of the demo's, by its path in the repository.
const (
	sharedTask     = "tasks/slug"
	sharedTaskPath = "../demo/" + sharedTask
)

// Files gives the text of an example's files by path, with its own copy of a task that it shares.
func Files(name string) (map[string]string, error) {
	if !slices.Contains(Names, name) {
		return nil, badinput.Errorf("there is no example %q; choose one of %s", name, strings.Join(Names, ", "))
	}
	files := map[string]string{}
	if err := read(files, name, "."); err != nil {
		return nil, err
	}
	if !strings.Contains(files["experiment.yaml"], sharedTaskPath) {
		return files, nil
	}
	for file, text := range files {
		files[file] = strings.ReplaceAll(text, sharedTaskPath, sharedTask)
	}
	return files, read(files, "demo", sharedTask)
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
