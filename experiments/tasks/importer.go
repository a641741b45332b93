package tasks

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Importer stores the folders of tasks, and keeps what is private to any task
// out of every workspace.
type Importer struct {
	Neighbours Neighbours

	store      *filetree.Store
	parents    []string // of the tasks' folders, as real paths
	exclude    []string
	private    []string // real paths, sorted
	workspaces map[workspaceKey]filetree.ID
	placed     map[placementKey]filetree.ID
}

// Neighbours are the files of the other experiments in a folder, which stay out of workspaces too.
// A commit is searched for its own, so that no file on disk can change a workspace that is pinned to it.
type Neighbours struct {
	OnDisk   []string
	InCommit func(root string, commit filetree.ID) []string // may be nil
}

type workspaceKey struct {
	dir, git, rev string
	all, former   bool
}

// NewImporter prepares to store tasks. Workspaces will leave out the paths in
// exclude, these tasks' own files, and the task folders next to them.
func NewImporter(store *filetree.Store, files []*File, exclude []string) *Importer {
	var paths []string
	parents := map[string]bool{}
	for _, f := range files {
		paths = append(paths, f.Dir)
		paths = append(paths, f.named...)
		// A workspace may be the task's folder itself.
		for _, name := range []string{FileName, "checks", "solutions", "tickets"} {
			paths = append(paths, filepath.Join(f.Dir, name))
		}
		parents[filepath.Dir(f.Dir)] = true
	}
	var realParents []string
	for parent := range parents {
		paths, realParents = append(paths, tasksIn(parent)...), append(realParents, realPath(parent))
	}
	var private []string
	for _, path := range paths {
		// If the path is a link, both the link and its target stay out.
		private = append(private, realPath(path), filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path)))
	}
	slices.Sort(private)
	return &Importer{store: store, parents: realParents, exclude: exclude, private: slices.Compact(private), workspaces: map[workspaceKey]filetree.ID{}, placed: map[placementKey]filetree.ID{}}
}

// Sources lists the host folders that the task's workspace and its Dockerfile's files come from.
func (f *File) Sources() []string {
	return lists.Filter([]string{f.workspace.Dir, localPath(f.workspace.Git), f.context.Dir}, filepath.IsAbs)
}

// Repository is the path or URL of the one that the task's workspace is a commit of; empty for any other workspace.
func (f *File) Repository() string { return f.workspace.Git }

// Import stores a task's workspace, Dockerfile and checks, and gives the finished task.
func (im *Importer) Import(ctx context.Context, f *File) (Task, error) {
	task := f.Task
	var err error
	if task.Workspace, err = im.importWorkspace(ctx, f.workspace); err != nil {
		return Task{}, cmp.Or(ctx.Err(), f.Doc.Errorf(configfile.At("workspace"), "cannot read the workspace: %w", err))
	}
	if task.Container.Context, err = im.importWorkspace(ctx, f.context); err != nil {
		return Task{}, cmp.Or(ctx.Err(), f.Doc.Errorf(configfile.At("dockerfile"), "cannot read the Dockerfile's folder: %w", err))
	}
	if err := im.importSteps(ctx, task); err != nil {
		return Task{}, cmp.Or(ctx.Err(), f.Doc.Errorf(nil, "%w", err))
	}
	if f.foreign != nil || !hostpath.IsDir(f.checksDir()) {
		return task, nil
	}
	if task.CheckFiles, err = im.store.Import(ctx, filetree.Source{Dir: realPath(f.checksDir()), All: true}); err != nil {
		return Task{}, cmp.Or(ctx.Err(), f.Doc.Errorf(nil, "cannot read the task's checks/ folder: %w", err))
	}
	return task, nil
}

func (im *Importer) importWorkspace(ctx context.Context, source filetree.Source) (filetree.ID, error) {
	root := cmp.Or(source.Dir, source.Git)
	key := workspaceKey{dir: source.Dir, git: source.Git, rev: source.Rev, all: source.All}
	if id, done := im.workspaces[key]; done || root == "" {
		return id, nil
	}
	source.Exclude = slices.Concat(im.exclude, im.privateInside(root))
	if source.Git == "" {
		source.Exclude = append(source.Exclude, im.Neighbours.OnDisk...)
	}
	id, err := im.store.Import(ctx, source)
	if more := im.privateInCommit(source.Git, id); len(more) > 0 && err == nil {
		source.Exclude = append(source.Exclude, more...)
		id, err = im.store.Import(ctx, source)
	}
	if err == nil {
		im.workspaces[key] = id
	}
	return id, err
}

// ImportCommit stores a commit as a workspace of it would be stored.
func (im *Importer) ImportCommit(ctx context.Context, repository, rev string) (filetree.ID, error) {
	return im.importWorkspace(ctx, filetree.Source{Git: repository, Rev: rev})
}

// privateInCommit finds the tasks and experiments that a commit has beside ours, which may since have left the disk.
func (im *Importer) privateInCommit(repository string, commit filetree.ID) (paths []string) {
	root := localPath(repository)
	if !filepath.IsAbs(root) {
		return nil
	}
	for _, parent := range im.parents {
		for _, entry := range im.store.ListHostFolder(commit, root, parent) {
			if dir := filepath.Join(parent, entry.Name); im.store.AtHostPath(commit, root, filepath.Join(dir, FileName)).Kind != 0 {
				paths = append(paths, dir)
			}
		}
	}
	if im.Neighbours.InCommit != nil {
		paths = append(paths, im.Neighbours.InCommit(root, commit)...)
	}
	return paths
}

// FormerWorkspace is the task's workspace as earlier releases stored it: they left the neighbours on disk out of a commit too.
func (im *Importer) FormerWorkspace(ctx context.Context, f *File) (filetree.ID, error) {
	source, root := f.workspace, localPath(f.workspace.Git)
	id, err := im.importWorkspace(ctx, source)
	holds := func(path string) bool { return im.store.AtHostPath(id, root, realPath(path)).Kind != 0 }
	if err != nil || !filepath.IsAbs(root) || !slices.ContainsFunc(im.Neighbours.OnDisk, holds) {
		return id, err
	}
	key := workspaceKey{git: source.Git, rev: source.Rev, former: true}
	if _, done := im.workspaces[key]; !done {
		source.Exclude = slices.Concat(im.exclude, im.privateInside(source.Git), im.Neighbours.OnDisk)
		im.workspaces[key], err = im.store.Import(ctx, source)
	}
	return im.workspaces[key], err
}

func localPath(repository string) string { return strings.TrimPrefix(repository, "file://") }

// privateInside returns only the private paths under root, so an import need not scan those of thousands of tasks.
func (im *Importer) privateInside(root string) []string {
	start, _ := slices.BinarySearch(im.private, withSlash(root))
	end := start
	for end < len(im.private) && inside(root, im.private[end]) {
		end++
	}
	return im.private[start:end]
}

// tasksIn lists the task folders in dir. They are left out even if the experiment
// does not use them, so adding one later changes no other task's digest.
func tasksIn(dir string) []string {
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed cannot be imported either
	var found []string
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); (Native{}).IsTask(path) {
			found = append(found, path)
		}
	}
	return found
}

// realPath makes a path absolute and follows its links, if it exists.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func inside(dir, path string) bool { return strings.HasPrefix(path, withSlash(dir)) }

func withSlash(dir string) string { return strings.TrimSuffix(dir, "/") + "/" }

// MaxPlacedBytes bounds the files of one placement, which pass through memory.
const MaxPlacedBytes = 512 << 20

type placementKey struct {
	name, from, except, text string
	executable               bool
}

// importSteps stores the files that a task's steps place.
func (im *Importer) importSteps(ctx context.Context, task Task) error {
	for step := range task.Steps() {
		for i, files := range step.Files {
			if files.From == "" && files.Tree != "" { // steps may share a list
				continue
			}
			stored, err := im.importPlacement(ctx, files)
			if err != nil {
				return fmt.Errorf("cannot read the files for %s: %w", files.At, err)
			}
			step.Files[i] = stored
		}
	}
	return nil
}

func (im *Importer) importPlacement(ctx context.Context, files Placement) (stored Placement, err error) {
	key := placementKey{from: files.From, except: strings.Join(files.Except, "\x00"), text: files.Text, executable: files.Executable}
	stored.At = path.Clean(files.At)
	if !hostpath.IsDir(files.From) {
		stored.At, key.name = path.Dir(stored.At), path.Base(stored.At)
	}
	if stored.Tree = im.placed[key]; stored.Tree != "" {
		return stored, nil
	}
	if key.name == "" {
		stored.Tree, err = im.store.Import(ctx, filetree.Source{Dir: realPath(files.From), All: true, Exclude: slices.Concat(im.exclude, im.Neighbours.OnDisk, files.Except)})
	} else {
		stored.Tree, err = im.importFile(key)
	}
	im.placed[key] = stored.Tree
	if err == nil && stored.Tree == "" { // an empty folder must not look like an empty Text
		stored.From = files.From
	}
	return stored, err
}

func (im *Importer) importFile(file placementKey) (filetree.ID, error) {
	content := []byte(file.text)
	if file.from != "" {
		info, err := os.Stat(file.from)
		if err != nil {
			return "", err
		}
		file.executable = file.executable || info.Mode()&0o100 != 0
		if content, err = configfile.ReadBytes(file.from, MaxPlacedBytes); err != nil {
			return "", err
		}
	}
	return im.store.ImportFile(file.name, content, file.executable)
}
