package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Pool makes workspaces, which share their large folders. It is safe for concurrent use.
type Pool struct {
	store    *filetree.Store
	cacheDir string
	overlays bool

	mu      sync.Mutex
	layouts map[string]*layout // by the digest of their Origin
}

// NewPool returns a pool that keeps shared folders in cacheDir. Without
// overlays, it copies every file.
func NewPool(store *filetree.Store, cacheDir string, overlays bool) *Pool {
	return &Pool{store: store, cacheDir: cacheDir, overlays: overlays, layouts: map[string]*layout{}}
}

// Create lays out the snapshot at, which is origin's prepared one or a
// descendant of it. It replaces whatever is in dir.
func (p *Pool) Create(dir string, origin Origin, at filetree.ID) (*Workspace, error) {
	w, err := p.newWorkspace(dir, origin)
	if err != nil {
		return nil, err
	}
	if err := w.Remove(); err != nil {
		return nil, err
	}
	if err := w.create(at); err != nil {
		return nil, errors.Join(fmt.Errorf("create a workspace: %w", err), w.Remove())
	}
	return w, nil
}

func (w *Workspace) create(at filetree.ID) (err error) {
	if w.Image, err = ImageOf(w.store, at); err != nil {
		return err
	}
	if err := os.MkdirAll(w.dir, 0o700); err != nil {
		return err
	}
	for _, name := range folderNames {
		id, err := w.store.Sub(at, name)
		if err != nil {
			return err
		}
		if err := w.folders[name].Create(id); err != nil {
			return err
		}
		if name == workspaceName {
			w.seen = filetree.Root(name, id)
		}
	}
	for name := range w.layout.lowers {
		if err := os.Mkdir(w.workDir(name), 0o700); err != nil {
			return err
		}
	}
	return os.Symlink(w.layout.name, filepath.Join(w.dir, readyName))
}

// Reopen picks up a workspace whose process was killed. The error wraps
// fs.ErrNotExist if dir is absent, half made, laid out another way, or only the
// mirror of a container that died with the process. Files are not synced, so
// after a reboot use Create.
func (p *Pool) Reopen(dir string, origin Origin) (*Workspace, error) {
	name, err := os.Readlink(filepath.Join(dir, readyName))
	if err != nil {
		return nil, err
	}
	w, err := p.newWorkspace(dir, origin)
	if err != nil {
		return nil, err
	}
	if name != w.layout.name || w.layout.mirrored {
		return nil, fmt.Errorf("%s holds another workspace: %w", dir, fs.ErrNotExist)
	}
	if w.seen, err = w.folders[workspaceName].Peek(w.layout.ignored); err != nil {
		return nil, err
	}
	return w, nil
}

// newWorkspace works out a workspace's paths, without touching dir.
func (p *Pool) newWorkspace(dir string, origin Origin) (*Workspace, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	// Fetch here, since p.layout would fetch folders one by one while it holds the pool's lock.
	if err := cmp.Or(p.store.Fetch(origin.Prepared), p.store.Fetch(origin.Source)); err != nil {
		return nil, err
	}
	layout, err := p.layout(origin)
	if err != nil {
		return nil, err
	}
	w := &Workspace{store: p.store, dir: dir, prepared: origin.Prepared, layout: layout, folders: map[string]*filetree.Checkout{}}
	mounts := map[string]sandbox.Folder{}
	for _, name := range folderNames {
		folder := sandbox.Folder{Dir: filepath.Join(dir, name)}
		lower := layout.lowers[name]
		if lower != "" {
			folder.Work = w.workDir(name)
			if folder.Lower, err = p.shared(lower); err != nil {
				return nil, fmt.Errorf("extract shared files: %w", err)
			}
		}
		mounts[name], w.folders[name] = folder, p.store.Checkout(folder.Dir, lower)
	}
	w.disk = sandbox.Disk{Workspace: mounts[workspaceName], Home: mounts[homeName], Tmp: mounts[tmpName].Dir}
	return w, nil
}

func (w *Workspace) workDir(name string) string { return filepath.Join(w.dir, name+".work") }

func (p *Pool) layout(origin Origin) (*layout, error) {
	key := digest.Of(origin)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.layouts[key] == nil {
		layout, err := newLayout(p.store, origin, p.overlays)
		if err != nil {
			return nil, err
		}
		p.layouts[key] = layout
	}
	return p.layouts[key], nil
}

// shared returns the host copy of a stored folder, extracting it on first use.
func (p *Pool) shared(id filetree.ID) (_ string, err error) {
	dir, err := filepath.Abs(filepath.Join(p.cacheDir, string(id)))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(p.cacheDir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, lock.Close()) }()
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return dir, err
	}
	partial := dir + ".partial"
	if err := filetree.RemoveAll(partial); err != nil {
		return "", err
	}
	if err := p.store.ExtractLinked(id, partial, filepath.Join(p.cacheDir, "files")); err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}
