package experiments

import (
	"os"
	"path/filepath"
	"regexp"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

var armsKey = regexp.MustCompile(`(?m)^arms:`)

// experimentsIn lists the experiment files in dir, and the files that they name.
// All stay out of workspaces, so that an agent cannot read other arms, and a task
// has one digest whichever of them runs it. A broken file gives what it can.
func experimentsIn(dir string) []string {
	var paths []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if extension := filepath.Ext(path); extension != ".yaml" && extension != ".yml" {
			continue
		}
		if text, err := yamlfile.ReadText(path); err != nil || !armsKey.MatchString(text) {
			continue
		}
		paths = append(paths, path)
		spec := defaultSpec()
		if doc, err := yamlfile.Read(path, &spec); err == nil {
			sibling := &File{doc: doc, Experiment: Experiment{Sandbox: Sandbox{Hidden: []string{doc.Absolute(entry.Name())}}}}
			_ = sibling.readArms(spec)
			paths = append(paths, sibling.named...)
		}
	}
	return paths
}
