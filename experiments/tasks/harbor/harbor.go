// Package harbor reads the tasks of Harbor and Terminal-Bench.
package harbor

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

const (
	fileName = "task.toml"
	leaveOut = "leave this task out"
)

// Format is a folder with a task.toml.
type Format struct{}

// IsTask reports whether dir holds a task.toml.
func (Format) IsTask(dir string) bool { return hostpath.ExistsOrIsLink(filepath.Join(dir, fileName)) }

// Bench returns nil, since a dataset is a plain folder of tasks.
func (Format) Bench(string) (*tasks.Bench, error) { return nil, nil }

// Read reads the task in dir, and refuses one that needs what nightlab lacks.
func (Format) Read(dir, variant string) (*tasks.File, error) {
	path := filepath.Join(dir, fileName)
	if variant != "" {
		return nil, configfile.Errorf(path, 0, "a Harbor task has no variants; remove #%s from its path", variant)
	}
	top, err := configfile.ReadTOML(path)
	if err != nil {
		return nil, err
	}
	r := &reader{foreign: tasks.Foreign{Dir: dir, Path: path}}
	r.top = r.table(top, "agent", "artifacts", "environment", "metadata", "multi_step_reward_strategy", "schema_version",
		"solution", "source", "steps", "task", "verifier", "version")
	r.environment = r.table(top.Get("environment"), environmentKeys...)
	if r.folder, err = openFolder(dir, r.Record); err != nil {
		return nil, err
	}
	r.readIdentity()
	r.readEnvironment()
	r.readTickets()
	r.readImage()
	if r.Err() != nil {
		return nil, r.Err()
	}
	r.foreign.Task, r.foreign.Warnings = r.task, r.warnings()
	return r.foreign.File()
}

type value = configfile.Value

// reader turns a task.toml and its folder into a task.
type reader struct {
	configfile.Reader
	top, environment value
	folder           folder
	task             tasks.Task
	foreign          tasks.Foreign
}

// table checks that v is a table, and warns of keys other than the known ones.
func (r *reader) table(v value, known ...string) value {
	for key, fix := range r.Mapping(v).UnknownKeys(known) {
		r.Warnf(v.Get(key), "unknown key %.80q has no effect; %s", v.Get(key).Name(), fix)
	}
	return v
}

// tables reads a list of tables that all have the same known keys.
func (r *reader) tables(v value, known ...string) []value {
	if v.IsSet() && v.Kind() != configfile.List {
		r.Invalidf(v, "must be a list of tables; head each with [[%s]]", v.Name())
	}
	for _, item := range v.Items() {
		if item.Kind() != configfile.Mapping {
			r.Invalidf(v, "must hold only tables")
		}
		r.table(item, known...)
	}
	return v.Items()
}

// timeout reads a table's timeout_sec.
func (r *reader) timeout(t value, fallback float64) time.Duration {
	return seconds(r.Number(t.Get("timeout_sec"), fallback, 0.001, maxSeconds))
}

func seconds(number float64) time.Duration { return time.Duration(number * float64(time.Second)) }

// unsupported refuses a setting that asks for a feature that nightlab lacks.
func (r *reader) unsupported(v value, feature string) {
	r.Invalidf(v, "asks for %s, which nightlab does not support; %s", feature, leaveOut)
}

// warnings lists the first few warnings, in the file's order.
func (r *reader) warnings() []string {
	const most = 20
	all := slices.SortedFunc(slices.Values(r.Warnings()), func(a, b *configfile.Error) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	var lines []string
	for _, warning := range all[:min(most, len(all))] {
		lines = append(lines, warning.Error())
	}
	if len(all) > most {
		lines = append(lines, fmt.Sprintf("%s: %d more warnings", r.top.File(), len(all)-most))
	}
	return lines
}

func (r *reader) readIdentity() {
	about := r.table(r.top.Get("task"), "authors", "description", "keywords", "name", "version")
	name := r.Text(about.Get("name"))
	if org, short, found := strings.Cut(name, "/"); found {
		r.task.Suite, name = org, short
	}
	r.task.Name = cmp.Or(name, r.folder.name)
	if err := tasks.CheckName(name); name != "" && err != nil {
		r.Invalidf(about.Get("name"), "must be ORG/NAME, and %v", err)
	}
	// Metadata is free-form, so whatever is not text is ignored.
	metadata := r.Mapping(r.top.Get("metadata"))
	for _, tag := range slices.Concat(metadata.Get("tags").Items(), r.List(about.Get("keywords")), []value{metadata.Get("category"), metadata.Get("difficulty")}) {
		if tag.IsQuoted() && tag.Text() != "" {
			r.task.Tags = append(r.task.Tags, tag.Text())
		}
	}
	slices.Sort(r.task.Tags)
	r.task.Tags = slices.Compact(r.task.Tags)
}
