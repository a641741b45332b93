package e2e

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/stretchr/testify/require"
)

// leastFiles make an experiment that loads. A block of the manual takes the place of the keys that it has.
var leastFiles = files{
	"experiment.yaml":     "tasks: [tasks/*]\nmodel: {api: scripted, script: script.yaml, price: {input: 1, output: 1}}\narms: {control: {}, other: {notes: NOTES.md}}\n",
	"script.yaml":         "behaviours: [{steps: [say: Done.]}]\n",
	"tasks/one/task.yaml": "tickets: [{prompt: One., checks: [{name: one, run: 'true'}]}, {prompt: Two.}, {prompt: Three.}]\ntags: [rails]\n",
}

// namedFiles are what the manual's blocks point at. The empty ones stand for programs.
var namedFiles = files{
	"bin/claude":                       "",
	"bin/codex":                        "",
	"home/builds/codex":                "",
	"my-agent/run.py":                  "",
	"docs/limits.md":                   "# Request limits\n\nFew.\n",
	"guides/short.md":                  "Be brief.\n",
	"skills/slugs/SKILL.md":            "---\nname: slugs\ndescription: Makes slugs.\n---\n",
	"home/.local/bin/tool":             "",
	"tasks/one/workspace/test/a":       "",
	"tasks/one/solutions/1.patch":      "patch\n",
	"tasks/one/environment/Dockerfile": "FROM scratch\n",
}

var (
	topLevelKey   = regexp.MustCompile(`(?m)^\w+:`)
	inPlaceOfArms = regexp.MustCompile(`(?m)^(changes|ablate):`)
)

// loadYAML has `plan` read the block as part of an experiment, which calls no model and starts no sandbox.
func (r *reader) loadYAML(block codeBlock) error {
	// A block that gives one key again and again offers a choice, a line each.
	if keys := topLevelKey.FindAllString(block.text, 2); len(keys) == 2 && keys[0] == keys[1] {
		var err error
		for line := range strings.Lines(block.text) {
			block.text = line
			err = errors.Join(err, r.loadYAML(block))
		}
		return err
	}
	name, text := "experiment.yaml", block.text
	switch block.value {
	case "script":
		name = "script.yaml"
	case "task":
		name = "tasks/one/task.yaml"
	case "ticket":
		name = "tasks/one/task.yaml"
		text = "tickets:\n  - prompt: One.\n    " + strings.ReplaceAll(text, "\n", "\n    ") + "\n"
	}
	for line := range strings.Lines(leastFiles[name]) {
		if !strings.Contains("\n"+inPlaceOfArms.ReplaceAllString(text, "arms:"), "\n"+topLevelKey.FindString(line)) {
			text += line
		}
	}
	p := newProject(r.t, leastFiles.with(namedFiles).with(files{name: text}))
	p.env = append(p.env, "HOME="+p.path("home"), "PATH="+p.path("bin")+":"+os.Getenv("PATH"))
	for name, content := range namedFiles {
		if content == "" {
			require.NoError(r.t, os.Chmod(p.path(name), 0o755))
		}
	}
	if printed, code := p.attempt(binary, "plan", "experiment.yaml"); code != 0 {
		return fmt.Errorf("the block does not load: %s", printed)
	}
	return nil
}
