package tasks

import (
	"cmp"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// Format reads tasks that are laid out in one way.
type Format interface {
	// IsTask reports whether dir is one task, valid or not. It must be quick.
	IsTask(dir string) bool
	// Read reads the task in dir. The variant is what followed "#" in its path.
	Read(dir, variant string) (*File, error)
	// Bench returns nil unless dir is a set of tasks with shared settings.
	Bench(dir string) (*Bench, error)
}

// Bench is a set of tasks, and how its authors run it. Zero means nightlab's default.
type Bench struct {
	Tasks     []string // their folders
	Agent     string   // as an experiment file names it
	Models    []string // as an experiment file names them
	MaxTokens int
	Tools     []string // of the built-in agent
	Note      string   // how that agent differs from the bench's own
	Format    Format   // reads Tasks, which may lie outside the bench
}

// Foreign is a task of another tool's format. Its paths are on the host.
type Foreign struct {
	Task Task   // with Container.Dockerfile relative to Context
	Dir  string // the task's folder, which the agent never sees
	Path string // the file that messages about the task name

	Context string // the folder that the Dockerfile is built in
	// Workspace is copied over the image's working folder, and replaces its git history.
	Workspace string
	// HostWorkspace stands in for the image's working folder on the native sandbox.
	HostWorkspace string
	// Private are more paths to keep out of all workspaces, build contexts and sandboxes.
	Private  []string
	Warnings []string
}

// File checks the task's name, and prepares the task for an Importer.
func (t Foreign) File() (*File, error) {
	f := &File{Task: t.Task, Doc: configfile.Blank(t.Path), Dir: realPath(t.Dir), Warnings: t.Warnings, foreign: &t}
	if err := CheckName(f.Task.Name); err != nil {
		return nil, f.Doc.Errorf(nil, "%w", err)
	}
	for _, path := range t.Private {
		f.named = append(f.named, realPath(path))
	}
	f.workspace, f.context = wholeFolder(t.Workspace), wholeFolder(t.Context)
	return f, nil
}

func wholeFolder(dir string) filetree.Source {
	if dir == "" {
		return filetree.Source{}
	}
	return filetree.Source{Dir: realPath(dir), All: true}
}

// UseHost makes a task of another format run on the host's programs instead of in its image.
func (f *File) UseHost() {
	if f.foreign == nil {
		return
	}
	if f.Task.Container.HasImage() {
		f.Warnings = append(f.Warnings, "it runs on this machine's programs, without its image, users and limits")
	}
	f.Task.HostWorkdir = cmp.Or(f.Task.Container.Workdir, "/app")
	f.Task.Container, f.context = Container{}, filetree.Source{}
	f.workspace = wholeFolder(cmp.Or(f.foreign.HostWorkspace, f.foreign.Workspace))
}

// Native is nightlab's own format.
type Native struct{}

// IsTask reports whether dir holds a task file.
func (Native) IsTask(dir string) bool { return hostpath.ExistsOrIsLink(filepath.Join(dir, FileName)) }

// Read reads the task in dir.
func (Native) Read(dir, variant string) (*File, error) {
	f, err := Read(dir)
	if err == nil && variant != "" {
		return nil, f.Doc.Errorf(nil, "this task has no variants; remove #%s from its path", variant)
	}
	return f, err
}

// Bench returns nil: native tasks take shared settings from the experiment file.
func (Native) Bench(string) (*Bench, error) { return nil, nil }
