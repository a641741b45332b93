// Package schemas gives editors a JSON Schema for each kind of file that users write.
package schemas

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/scripted"
)

// Kind is a kind of file.
type Kind string

// The kinds.
const (
	Experiment Kind = "experiment"
	Task       Kind = "task"
	Script     Kind = "script"
)

var builders = map[Kind]func() *configfile.Schema{Experiment: experiments.Schema, Task: tasks.Schema, Script: scripted.Schema}

// Kinds lists them all.
var Kinds = []Kind{Experiment, Task, Script}

// JSON is the text of the kind's schema.
func (k Kind) JSON() (string, error) {
	text, err := json.MarshalIndent(builders[k](), "", "  ")
	return string(text) + "\n", err
}

// FileName is what the schema is called in a project's folder.
func (k Kind) FileName() string { return string(k) + ".schema.json" }

// AddTo starts text with a comment that points editors to the schema. path is the
// file's path in the project, and the schema is at the project's top.
func (k Kind) AddTo(path, text string) string {
	return configfile.WithSchemaLine(text, strings.Repeat("../", strings.Count(filepath.ToSlash(path), "/"))+k.FileName())
}
