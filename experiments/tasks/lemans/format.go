// Package lemans reads the benches of lemans, the runner behind Agents on Rails.
package lemans

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// Format reads lemans benches and their tasks.
type Format struct {
	bench string // the bench file; if empty, it is looked for above each task
}

// IsTask reports whether dir holds an instruction, and is not a Harbor task.
func (Format) IsTask(dir string) bool {
	return hostpath.IsFile(filepath.Join(dir, instructionFile)) && !hostpath.IsFile(filepath.Join(dir, "task.toml"))
}

// Read reads the task in dir, or one of its variants.
func (f Format) Read(dir, variant string) (*tasks.File, error) {
	bench, err := f.benchOf(dir)
	if err != nil {
		return nil, err
	}
	settings := bench
	if file := benchFile(dir); file != "" {
		if settings, err = inherit(file, bench, nil); err != nil {
			return nil, err
		}
	}
	if !settings.IsSet() {
		return nil, configfile.Errorf(filepath.Join(dir, instructionFile), 0,
			"no bench.yml above this task has it among its tasks; keep it in BENCH/tasks, or for a Harbor task add task.toml")
	}
	task, err := readTask(dir, variant, bench, settings)
	if err != nil {
		return nil, err
	}
	return task.File()
}

// benchOf gives the settings of the bench that a task belongs to. They are absent if there is none.
func (f Format) benchOf(dir string) (value, error) {
	if f.bench != "" {
		return inherit(f.bench, value{}, nil)
	}
	parent := filepath.Join(dir, "..")
	for above := parent; ; above = filepath.Join(above, "..") {
		if file := benchFile(above); file != "" {
			bench, err := inherit(file, value{}, nil)
			if err != nil || sameFile(tasksDir(bench), parent) {
				return bench, err
			}
		}
		if !hostpath.IsDir(above) || sameFile(above, filepath.Join(above, "..")) {
			return value{}, nil
		}
	}
}

func tasksDir(bench value) string {
	if written := bench.Get("tasks"); written.IsSet() {
		return resolve(written, written.Text())
	}
	return resolve(bench, "tasks")
}

// Bench reads the bench in dir, if there is one.
func (f Format) Bench(dir string) (*tasks.Bench, error) {
	file := benchFile(dir)
	if file == "" || f.IsTask(dir) {
		return nil, nil
	}
	written, err := inherit(file, value{}, nil)
	if err != nil {
		return nil, err
	}
	var r reader
	bench := r.settings(written).agent.bench(&r)
	bench.Format, bench.Tasks = Format{bench: file}, r.taskDirs(written)
	return bench, r.Err()
}

func (r *reader) taskDirs(bench value) []string {
	var dirs []string
	entries, _ := os.ReadDir(tasksDir(bench)) // then there are no tasks, which is reported below
	for _, entry := range entries {
		dir := filepath.Join(tasksDir(bench), entry.Name())
		if !hostpath.IsDir(dir) || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if !hostpath.IsFile(filepath.Join(dir, instructionFile)) {
			r.Record(configfile.Errorf(dir, 0, "every folder here is a task, and this one has no %s; add it, or move the folder", instructionFile))
		}
		dirs = append(dirs, dir)
	}
	if len(dirs) == 0 {
		r.Failf(bench.Get("tasks"), "there are no tasks in %s; give each a folder there, with %s in it", tasksDir(bench), instructionFile)
	}
	return dirs
}
