package experiments

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// readTasks reads every listed task, and keeps those that where selects.
func (f *File) readTasks(spec experimentSpec) error {
	if len(spec.Tasks) == 0 {
		return f.doc.Errorf(configfile.At("tasks"), `the experiment has no tasks; list their folders, such as "tasks: [tasks/*]"`)
	}
	network, err := spec.Sandbox.AllowHosts.Read(f.doc, configfile.At("sandbox", "allow_hosts"))
	if err != nil {
		return err
	}
	f.files = map[string]*tasks.File{}
	seen := caselessNames{}
	for i, written := range spec.Tasks {
		if err := f.readTaskEntry(written, configfile.At("tasks").Index(i), seen); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.files)) {
		file := f.files[name]
		if f.Sandbox.Kind == "native" {
			file.UseHost()
		}
		file.Task.Budget = file.Task.Budget.Or(spec.Budget.PerTrial.Budget())
		file.Task.Network = file.Task.Network.Over(network)
		f.Tasks = append(f.Tasks, file.Task)
		f.Sandbox.Hidden = append(f.Sandbox.Hidden, file.Private()...)
	}
	return f.readWhere(spec.Where)
}

func (f *File) readTaskEntry(written string, at configfile.Path, seen caselessNames) error {
	paths, err := f.taskPaths(written)
	if errors.As(err, new(*configfile.Error)) {
		return err
	}
	if err != nil {
		return f.doc.Errorf(at, "%w", err)
	}
	for _, path := range paths {
		file, err := path.format.Read(path.dir, path.variant)
		if err != nil {
			return err
		}
		if earlier, clash := seen.add(file.Task.Name); clash && f.files[earlier].Dir != file.Dir {
			return f.doc.Errorf(at, "tasks %s and %s have the same name; rename one folder", f.files[earlier].Dir, file.Dir)
		}
		f.files[file.Task.Name] = file
	}
	return nil
}

// taskPaths finds the tasks that a path or a glob stands for.
func (f *File) taskPaths(written string) ([]taskPath, error) {
	written, variant := cutVariant(written, f.doc.Resolve)
	matches, err := f.expand(written)
	if err != nil {
		return nil, err
	}
	var paths []taskPath
	for _, match := range matches {
		if filepath.Base(match) == tasks.FileName {
			match = filepath.Dir(match)
		}
		if !hostpath.IsDir(match) {
			continue
		}
		found, err := tasksAt(match, variant)
		if err != nil {
			return nil, err
		}
		paths = append(paths, found...)
	}
	switch {
	case len(matches) == 0:
		return nil, fmt.Errorf("there is no task at %q; name a task's folder, relative to this file", written)
	case len(paths) == 0:
		return nil, fmt.Errorf("%q has no %s; add one, or end the path with /* for the tasks inside it", written, tasks.FileName)
	}
	return paths, nil
}

var globEscapes = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`)

func (f *File) expand(written string) ([]string, error) {
	path := f.doc.Resolve(written)
	if hostpath.Exists(path) {
		return []string{path}, nil
	}
	if strings.Contains(written, "**") {
		return nil, errors.New(`"**" is not a pattern here; write one "*" for each level, such as tasks/*/*`)
	}
	if !filepath.IsAbs(written) && !strings.HasPrefix(written, "~/") {
		// Only what the user wrote is a pattern, not the folder that the file is in.
		path = filepath.Join(globEscapes.Replace(f.doc.Resolve(".")), written)
	}
	matches, err := filepath.Glob(path)
	if err != nil {
		return nil, fmt.Errorf("%q is not a valid pattern; check its brackets", written)
	}
	// As in a shell, "*" skips names that start with a dot.
	return slices.DeleteFunc(matches, func(match string) bool { return strings.HasPrefix(filepath.Base(match), ".") }), nil
}

// newImporter keeps secrets, the private paths, the experiment file and its neighbours out of workspaces.
func (f *File) newImporter(private, neighbours []string) *tasks.Importer {
	f.addSecrets()
	importer := tasks.NewImporter(f.store, slices.Collect(maps.Values(f.files)), slices.Concat(private, []string{f.Source()}))
	importer.Neighbours = tasks.Neighbours{OnDisk: neighbours, InCommit: f.experimentsInCommit}
	return importer
}

func (f *File) importTasks(ctx context.Context, importer *tasks.Importer) error {
	for i, task := range f.Tasks {
		var err error
		if f.Tasks[i], err = importer.Import(ctx, f.files[task.Name]); err != nil {
			return err
		}
		former, err := importer.FormerWorkspace(ctx, f.files[task.Name])
		if err != nil {
			return err
		}
		if former != f.Tasks[i].Workspace {
			if f.FormerWorkspaces == nil {
				f.FormerWorkspaces = map[string]filetree.ID{}
			}
			f.FormerWorkspaces[task.Name] = former
		}
	}
	return nil
}

// readPassEnv lets tasks have only those of the host's variables that the experiment names.
func (f *File) readPassEnv(spec experimentSpec) error {
	at := configfile.At("pass_env")
	for i, name := range spec.PassEnv {
		if name == "" || !variableName.MatchString(name) || keyLike.MatchString(name) {
			return f.doc.Errorf(at.Index(i), "pass_env takes the names of environment variables, not their values; write pass_env: [MY_TOKEN]")
		}
	}
	for _, task := range f.Tasks {
		if task.Verifiers() == 0 { // a native task cannot ask for variables, so its checks get all that are passed
			f.files[task.Name].Task.CheckEnv = lists.Map(slices.Sorted(slices.Values(spec.PassEnv)), func(name string) tasks.Variable { return tasks.Variable{Name: name, Host: name, Optional: true} })
		}
		for variable := range task.Variables() {
			switch {
			case variable.Host == "" || slices.Contains(spec.PassEnv, variable.Host):
			case variable.Optional:
				variable.Host, variable.Optional = "", false
			default:
				return f.doc.Errorf(at, `task %s asks for this machine's variable %s; to let it have that, write "pass_env: [%[2]s]" in the experiment, or give --pass-env %[2]s with a folder`, task.Name, variable.Host)
			}
		}
	}
	return nil
}
