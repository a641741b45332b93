package tasks

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/docker/go-units"

	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// File is a valid task whose folders are not stored yet. All tasks are read before
// any is stored, because one task's workspace may contain another's answers.
type File struct {
	Task Task // lacks Workspace, CheckFiles and Container.Context
	Doc  *configfile.Doc
	Dir  string // the task's folder, absolute

	Warnings []string
	foreign  *Foreign // nil for a native task

	workspace filetree.Source
	context   filetree.Source // the Dockerfile's folder
	named     []string        // its ticket and solution files, absolute
}

// Read reads and checks the native task in dir.
func Read(dir string) (*File, error) {
	var spec taskSpec
	doc, err := configfile.Read(filepath.Join(dir, FileName), &spec)
	if err != nil {
		return nil, err
	}
	f := &File{Doc: doc, Dir: doc.Absolute(".")}
	f.Task = Task{
		Name: filepath.Base(f.Dir), Suite: spec.Suite, Tags: spec.Tags,
		Attempts: spec.Attempts, Budget: spec.Budget.Budget(),
		Ignore: spec.Ignore, Requires: spec.Requires, Setup: spec.Setup, Test: strings.TrimSpace(spec.Test),
	}
	if err := CheckName(f.Task.Name); err != nil {
		return nil, doc.Errorf(nil, "a task is named after its folder, and %w", err)
	}
	for _, read := range []func(taskSpec) error{f.readWorkspace, f.readContainer, f.readDependencies, f.readServices, f.readNetwork, f.readRestore, f.readKeep, f.readScope, f.readTickets, f.readRelevant, f.readScoring} {
		if err := read(spec); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// Private lists the absolute paths that an agent must never see: the task's
// folder, then the files that it names elsewhere.
func (f *File) Private() []string {
	elsewhere := slices.DeleteFunc(slices.Clone(f.named), func(path string) bool { return inside(f.Dir, path) })
	return append([]string{f.Dir}, elsewhere...)
}

// gitURL matches what git takes for a remote: a colon before any slash.
var gitURL = regexp.MustCompile(`^[^/]+:`)

func (f *File) readWorkspace(spec taskSpec) error {
	at, written := configfile.At("workspace"), spec.Workspace
	switch {
	case !f.Doc.Has(at):
		return nil
	case gitURL.MatchString(written.Git):
		f.workspace = filetree.Source{Git: written.Git, Rev: cmp.Or(written.Rev, "HEAD")}
		return nil
	case gitURL.MatchString(written.Dir):
		return f.Doc.Errorf(at, "workspace takes a folder here; for a remote repository write {git: URL, rev: REV}")
	case written.Git != "":
		f.workspace = filetree.Source{Git: realPath(f.Doc.Absolute(written.Git)), Rev: cmp.Or(written.Rev, "HEAD")}
	case written.Dir != "":
		f.workspace = filetree.Source{Dir: realPath(f.Doc.Absolute(written.Dir))}
	default:
		return f.Doc.Errorf(at, "workspace is empty; name a folder, or remove the key to start with no files")
	}
	dir := cmp.Or(f.workspace.Dir, f.workspace.Git)
	if !hostpath.IsDir(dir) {
		return f.Doc.Errorf(at.Key("git"), "there is no folder %s; write the workspace's path relative to this file", dir)
	}
	if hostpath.Holds(realPath(f.checksDir()), dir) {
		return f.Doc.Errorf(at, "the workspace is in checks/, which the agent must not see; move it")
	}
	return nil
}

func (f *File) readContainer(spec taskSpec) error {
	written := spec.Container
	f.Task.Container = Container{Image: written.Image, User: written.User, Limits: Limits{CPUs: written.Limits.CPUs, PIDs: int64(written.Limits.PIDs)}}
	if written.User != "" && !IsUser(written.User) {
		return f.Doc.Errorf(configfile.At("user"), "%q is not a user; write a name or a number, with :GROUP after it if need be", written.User)
	}
	return cmp.Or(f.readImage(written), f.readWorkdir(written.Workdir), f.readMemory(written.Limits.Memory))
}

func (f *File) readImage(written containerSpec) error {
	at := configfile.At("dockerfile")
	switch {
	case written.Image != "" && written.Dockerfile != "":
		return f.Doc.Errorf(at, "a task has an image or a dockerfile, not both; remove one")
	case written.Image != "":
		if err := CheckImage(written.Image); err != nil {
			return f.Doc.Errorf(configfile.At("image"), "%w", err)
		}
		return nil
	case written.Dockerfile == "":
		return nil
	}
	file := realPath(f.Doc.Absolute(written.Dockerfile))
	if !hostpath.IsFile(file) {
		return f.Doc.Errorf(at, "there is no file %s; write the Dockerfile's path relative to this file", file)
	}
	if inside(realPath(f.checksDir()), file) {
		return f.Doc.Errorf(at, "the Dockerfile is in checks/, which the agent must not see; move it")
	}
	f.context, f.Task.Container.Dockerfile = filetree.Source{Dir: filepath.Dir(file), All: true}, filepath.Base(file)
	return nil
}

func (f *File) readWorkdir(written string) error {
	if written == "" {
		return nil
	}
	if err := CheckWorkdir(written); err != nil {
		return f.Doc.Errorf(configfile.At("workdir"), "%w", err)
	}
	f.Task.Container.Workdir = path.Clean(written)
	return nil
}

const minMemory = 16 << 20

func (f *File) readMemory(written string) error {
	if written == "" {
		return nil
	}
	size, err := units.RAMInBytes(written)
	if err != nil || size < minMemory {
		return f.Doc.Errorf(configfile.At("limits", "memory"), "memory is %q; write 16MB or more, with its unit, such as 512MB or 2GB", written)
	}
	f.Task.Container.Limits.Memory = size
	return nil
}

func (f *File) readRestore(spec taskSpec) error {
	for i, written := range spec.Restore {
		at, clean := configfile.At("restore").Index(i), path.Clean(written)
		if !filepath.IsLocal(clean) || clean == "." {
			return f.Doc.Errorf(at, "restore path %q is not inside the workspace; write it relative to the workspace, such as test", written)
		}
		if isPattern(clean) && !doublestar.ValidatePattern(clean) {
			return f.Doc.Errorf(at, "restore %q is not a valid pattern; check its brackets", written)
		}
		f.Task.Restore = append(f.Task.Restore, clean)
	}
	slices.Sort(f.Task.Restore)
	return nil
}

func (f *File) checksDir() string { return filepath.Join(f.Dir, "checks") }

func (f *File) readKeep(spec taskSpec) error {
	for i, written := range spec.Keep {
		at, clean := configfile.At("keep").Index(i), path.Clean(written)
		switch {
		case clean == "." || clean == ".." || strings.HasPrefix(clean, "../"):
			return f.Doc.Errorf(at, "keep %q names no file in the sandbox; write a path such as conftest.py, ~/.local or /usr/local/bin", written)
		case strings.HasPrefix(written, "!") || !doublestar.ValidatePattern(written):
			return f.Doc.Errorf(at, `keep %q is not a valid pattern; check its brackets, and use no "!"`, written)
		case slices.Contains(f.Task.Restore, clean):
			return f.Doc.Errorf(at, "%q is in both keep and restore; remove it from one", written)
		}
		f.Task.Keep = append(f.Task.Keep, clean)
	}
	slices.Sort(f.Task.Keep)
	return nil
}

func (f *File) readScope(spec taskSpec) error {
	for i, written := range spec.Scope {
		at := configfile.At("scope").Index(i)
		switch {
		case !filepath.IsLocal(written):
			return f.Doc.Errorf(at, "scope %q is not inside the workspace; write it relative to the workspace, such as app/models", written)
		case strings.HasPrefix(written, "!"):
			return f.Doc.Errorf(at, `scope has no "!" patterns; list only what the agent may change`)
		case !doublestar.ValidatePattern(written):
			return f.Doc.Errorf(at, "scope %q is not a valid pattern; check its brackets", written)
		}
		f.Task.Scope = append(f.Task.Scope, path.Clean(written))
	}
	return nil
}

func (f *File) readDependencies(spec taskSpec) error {
	for i, written := range spec.Dependencies {
		at, step := configfile.At("dependencies").Index(i), Step{Run: written.Command + written.Run}
		if strings.TrimSpace(step.Run) == "" {
			return f.Doc.Errorf(at, "the command is empty; write one that installs something, or remove the entry")
		}
		if written.Files != "" {
			dir := f.Doc.Absolute(written.Files)
			if !hostpath.IsDir(dir) {
				return f.Doc.Errorf(at.Key("files"), "there is no folder %s; name a folder of lock files and the like, relative to this file", dir)
			}
			step.Files, step.Temporary = []Placement{{At: ".", From: dir}}, true
		}
		f.Task.Dependencies = append(f.Task.Dependencies, step)
	}
	return nil
}

func (f *File) readServices(spec taskSpec) error {
	for i, written := range spec.Start {
		service := Service{Run: written.Command + written.Run, Ready: strings.TrimSpace(written.Ready), Timeout: written.Timeout}
		if written.Command == "" && service.Ready == "" {
			return f.Doc.Errorf(configfile.At("start").Index(i),
				`nothing says when the service is up; add "ready: COMMAND", such as curl -fs localhost:3000, or write a command that ends as a plain string`)
		}
		f.Task.Start = append(f.Task.Start, service)
	}
	return nil
}

func (f *File) readNetwork(spec taskSpec) (err error) {
	f.Task.Network, err = spec.AllowHosts.Read(f.Doc, configfile.At("allow_hosts"))
	return err
}
