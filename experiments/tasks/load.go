package tasks

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// File is a valid task file whose folders are not stored yet. Reading comes
// before storing because one task's workspace may hold another's answers.
type File struct {
	Task Task // lacks Workspace, CheckFiles and Container.Context
	Doc  *yamlfile.Doc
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
	doc, err := yamlfile.Read(filepath.Join(dir, FileName), &spec)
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
	for _, read := range []func(taskSpec) error{f.readWorkspace, f.readContainer, f.readServices, f.readNetwork, f.readRestore, f.readKeep, f.readScope, f.readTickets, f.readRelevant, f.readScoring} {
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
	at, written := yamlfile.At("workspace"), spec.Workspace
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

func (f *File) readRestore(spec taskSpec) error {
	for i, written := range spec.Restore {
		at, clean := yamlfile.At("restore").Index(i), path.Clean(written)
		if !filepath.IsLocal(clean) || clean == "." {
			return f.Doc.Errorf(at, "restore path %q is not inside the workspace; write it relative to the workspace, such as test", written)
		}
		if strings.Contains(clean, "*") {
			return f.Doc.Errorf(at, "restore takes no patterns; name each file or folder")
		}
		f.Task.Restore = append(f.Task.Restore, clean)
	}
	slices.Sort(f.Task.Restore)
	return nil
}

func (f *File) checksDir() string { return filepath.Join(f.Dir, "checks") }
