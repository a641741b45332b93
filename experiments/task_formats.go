package experiments

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/tasks/harbor"
	"github.com/nightlab-dev/nightlab/experiments/tasks/lemans"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// formats lists the task formats. The first one that recognises a folder reads it.
var formats = []tasks.Format{
	tasks.Native{},
	lemans.Format{},
	harbor.Format{},
}

// taskPath is a task's folder, and the format that it is in.
type taskPath struct {
	format       tasks.Format
	dir, variant string
}

func taskAt(dir, variant string) (taskPath, bool) {
	for _, format := range formats {
		if format.IsTask(dir) {
			return taskPath{format, dir, variant}, true
		}
	}
	return taskPath{}, false
}

// benchAt returns nil if dir is not a bench.
func benchAt(dir string) (*tasks.Bench, error) {
	for _, format := range formats {
		if bench, err := format.Bench(dir); bench != nil || err != nil {
			return bench, err
		}
	}
	return nil, nil
}

// tasksAt returns dir if it is a task, or its tasks if it is a bench.
func tasksAt(dir, variant string) ([]taskPath, error) {
	if task, ok := taskAt(dir, variant); ok {
		return []taskPath{task}, nil
	}
	if misnamed := filepath.Join(dir, "task.yml"); hostpath.Exists(misnamed) {
		return nil, fmt.Errorf("%s would be passed over; rename it to %s", misnamed, tasks.FileName)
	}
	bench, err := benchAt(dir)
	if bench == nil {
		return nil, err
	}
	return lists.Map(bench.Tasks, func(dir string) taskPath { return taskPath{bench.Format, dir, variant} }), err
}

// cutVariant takes "#NAME" off a path, unless that is part of a file's name.
func cutVariant(written string, resolve func(string) string) (path, variant string) {
	at := strings.LastIndex(written, "#")
	if at < 0 || strings.Contains(written[at:], "/") || hostpath.Exists(resolve(written)) {
		return written, ""
	}
	return written[:at], written[at+1:]
}
