// Package harbor reads the tasks of Harbor and Terminal-Bench.
package harbor

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

const (
	fileName = "task.toml"
	leaveOut = "leave this task out"
)

// Format is a folder with a task.toml.
type Format struct{}

// IsTask reports whether dir holds a task.toml.
func (Format) IsTask(dir string) bool { return hostpath.Taken(filepath.Join(dir, fileName)) }

// Bench gives nil, since a dataset is a plain folder of tasks.
func (Format) Bench(string) (*tasks.Bench, error) { return nil, nil }

// Read reads the task in dir, and refuses one that needs what nightlab lacks.
func (Format) Read(dir, variant string) (*tasks.File, error) {
	path := filepath.Join(dir, fileName)
	if variant != "" {
		return nil, &yamlfile.Error{File: path, Message: "a Harbor task has no variants; remove #" + variant + " from its path"}
	}
	top, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	r := &reader{top: top, doc: top.doc, environment: top.table("environment"), foreign: tasks.Foreign{Dir: dir, Path: path}}
	if r.folder, err = openFolder(dir, r.doc.fail); err != nil {
		return nil, err
	}
	r.readIdentity()
	r.readSettings()
	r.readTickets()
	r.readImage()
	if r.doc.err != nil {
		return nil, r.doc.err
	}
	r.foreign.Task, r.foreign.Warnings = r.task, r.doc.warnings()
	return r.foreign.File()
}

type reader struct {
	doc         *document
	top         *table
	environment *table
	folder      folder
	task        tasks.Task
	foreign     tasks.Foreign
}

func (r *reader) readIdentity() {
	r.top.accept("schema_version", "version", "source")
	about := r.top.table("task")
	about.accept("version", "description", "authors")
	name := about.text("name")
	if org, short, found := strings.Cut(name, "/"); found {
		r.task.Suite, name = org, short
	}
	r.task.Name = cmp.Or(name, r.folder.name)
	if err := tasks.CheckName(name); name != "" && err != nil {
		about.fail("name", "must be ORG/NAME, and %v", err)
	}

	// Metadata is free-form, so whatever is not text is passed over.
	metadata := get[map[string]any](r.top, "metadata", "a table")
	tags, _ := metadata["tags"].([]any)
	for _, value := range slices.Concat(tags, about.list("keywords"), []any{metadata["category"], metadata["difficulty"]}) {
		if tag, _ := value.(string); tag != "" {
			r.task.Tags = append(r.task.Tags, tag)
		}
	}
	slices.Sort(r.task.Tags)
	r.task.Tags = slices.Compact(r.task.Tags)
}
