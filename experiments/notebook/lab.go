package notebook

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// Lab is the folder or bucket that holds everything stored.
//
// A method that takes no context uses the one that the lab was opened with. Once that has
// ended, calls to a bucket fail at once, and a folder can still be read and written.
type Lab struct {
	Location string // what --lab takes: an absolute path, or a URL
	Dir      string // absolute; for a lab in a bucket, this machine's cache and scratch
	ID       string // tells this lab's workflows from others' on a shared Temporal server
	Files    *filetree.Store
	Bucket   *bucket.Bucket // nil for a folder

	ctx       context.Context
	root      store.Path
	oldFormat *atomic.Bool
	inUse     *useLock
}

func labOf(ctx context.Context, header labFile) *Lab {
	lab := &Lab{ID: header.ID, ctx: ctx, oldFormat: new(atomic.Bool), inUse: &useLock{ctx: ctx}}
	lab.oldFormat.Store(header.Format != LabFormat)
	return lab
}

// Context is the context that the lab's methods use.
func (l *Lab) Context() context.Context { return l.ctx }

// WithContext gives the same lab with another context. Files keeps the one that the lab was opened with.
func (l *Lab) WithContext(ctx context.Context) *Lab {
	other := *l
	other.ctx = ctx
	return &other
}

type labFile struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
}

const labFileName = "lab.json"

// LabFormat is the version of a lab as a whole. Format 2 added files in pieces to snapshots.
const LabFormat = 2

func newLabFile() labFile { return labFile{Format: LabFormat, ID: strings.ToLower(rand.Text()[:8])} }

// Create opens the lab in a folder or at a URL, making it if need be. It locks gc out, as Hold does.
func Create(ctx context.Context, location string) (*Lab, error) {
	lab, err := openOrMake(ctx, location)
	if err != nil {
		return nil, err
	}
	return lab, lab.Hold()
}

func openOrMake(ctx context.Context, location string) (*Lab, error) {
	if bucket.IsURL(location) {
		return CreateIn(ctx, location, "")
	}
	entries, err := os.ReadDir(location)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, badinput.Errorf("cannot use %s as the lab: %w", location, err)
	}
	names := slices.DeleteFunc(lists.Map(entries, fs.DirEntry.Name), process.IsScratch)
	if len(names) == 0 {
		if err := store.WriteFirst(ctx, store.InFolder(location).Join(labFileName), newLabFile()); err != nil {
			return nil, err
		}
		names = []string{labFileName}
	}
	// A kill or a full disk may have interrupted the lab's creation.
	if slices.Contains(names, labFileName) && !slices.Contains(names, "objects") {
		if err := hideFromGit(ctx, location); err != nil {
			return nil, err
		}
	}
	return openFolder(ctx, location)
}

// hideFromGit is needed because a lab often lies inside the user's repository.
func hideFromGit(ctx context.Context, dir string) error {
	return store.Ignore(fs.ErrExist, store.InFolder(dir).Join(".gitignore").Create(ctx, func(w io.Writer) error {
		_, err := io.WriteString(w, "*\n")
		return err
	}))
}

// Open opens an existing lab, in a folder or at a URL.
func Open(ctx context.Context, location string) (*Lab, error) {
	if !bucket.IsURL(location) {
		return openFolder(ctx, location)
	}
	remote, err := bucket.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	return openBucket(ctx, remote, "")
}

func openFolder(ctx context.Context, dir string) (*Lab, error) {
	lab, err := browse(ctx, dir)
	if err != nil {
		return nil, err
	}
	if lab.Files, err = filetree.Open(filepath.Join(lab.Dir, "objects")); err != nil {
		return nil, err
	}
	return lab, nil
}

// Browse opens a lab in a folder for its names and plans, and writes nothing. Files is nil.
func Browse(dir string) (*Lab, error) { return browse(context.Background(), dir) }

func browse(ctx context.Context, dir string) (*Lab, error) {
	header, err := readLabFile(ctx, store.InFolder(dir), dir)
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	lab := labOf(ctx, header)
	lab.Location, lab.Dir, lab.root = dir, dir, store.InFolder(dir)
	return lab, nil
}

func readLabFile(ctx context.Context, root store.Path, location string) (labFile, error) {
	header, found, err := store.Read[labFile](ctx, root.Join(labFileName))
	switch {
	case err != nil:
		return header, err
	case !found:
		return header, badinput.Errorf("%s is not a lab; name one with --lab or NIGHTLAB_LAB (`nightlab run` makes one in a new or empty folder)", location)
	case header.Format > LabFormat:
		return header, badinput.Errorf("the lab in %s has format %d, and this nightlab reads up to %d; upgrade nightlab", location, header.Format, LabFormat)
	}
	return header, nil
}

// upgrade makes earlier releases refuse the lab, and must come before a snapshot is stored.
// Nothing else is rewritten, since all that an earlier format holds is valid in this one.
func (l *Lab) upgrade() error {
	if !l.oldFormat.Load() {
		return nil
	}
	if err := store.Replace(l.ctx, l.root.Join(labFileName), labFile{Format: LabFormat, ID: l.ID}); err != nil {
		return fmt.Errorf("raising the lab's format to %d: %w", LabFormat, err)
	}
	l.oldFormat.Store(false)
	return nil
}

// Local names a path among this machine's scratch files, all of which can be
// rebuilt from the records.
func (l *Lab) Local(elements ...string) string {
	return filepath.Join(append([]string{l.Dir, "local"}, elements...)...)
}

// Names lists the lab's experiments.
func (l *Lab) Names() ([]string, error) { return l.root.Join("experiments").List(l.ctx) }

// CreateIn is Create for a lab in a bucket, with this machine's files for it
// kept below dir. An empty dir stands for the user's cache folder.
func CreateIn(ctx context.Context, url, dir string) (*Lab, error) {
	remote, err := bucket.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	names, err := store.InBucket(remote, "").List(ctx)
	if err == nil && len(names) == 0 {
		err = initBucket(ctx, remote)
	}
	if err != nil {
		return nil, err
	}
	lab, err := openBucket(ctx, remote, dir)
	if err != nil {
		return nil, err
	}
	return lab, lab.upgrade() // a worker stores snapshots without calling Hold
}

// Afresh opens a lab in a bucket again, with nothing remembered of what the bucket holds.
func (l *Lab) Afresh(ctx context.Context) (*Lab, error) {
	return openBucket(ctx, l.Bucket, filepath.Dir(l.Dir))
}

// initBucket makes a lab in an empty prefix. If several machines try at once, the first one's id is kept.
func initBucket(ctx context.Context, remote *bucket.Bucket) error {
	if err := remote.CheckConditionalWrites(ctx); err != nil {
		return err
	}
	text, err := json.Marshal(newLabFile())
	if err != nil {
		return err
	}
	return store.Ignore(fs.ErrExist, remote.Create(ctx, labFileName, bytes.NewReader(text)))
}

func openBucket(ctx context.Context, remote *bucket.Bucket, dir string) (*Lab, error) {
	header, err := readLabFile(ctx, store.InBucket(remote, ""), remote.URL())
	if err != nil {
		return nil, err
	}
	lab := labOf(ctx, header)
	lab.Location, lab.Bucket = remote.URL(), remote
	if lab.Dir, err = lab.makeCache(dir); err != nil {
		return nil, err
	}
	if lab.Files, err = filetree.OpenShared(ctx, filepath.Join(lab.Dir, "objects"), remote); err != nil {
		return nil, err
	}
	lab.root = store.InBucket(remote, lab.Local("copies"))
	return lab, nil
}

// Mark identifies a lab in a bucket. The id alone would not do, since a copy of a lab keeps it.
func (l *Lab) Mark() string { return digest.Of([]string{l.ID, l.Location})[:12] }

// makeCache gives each lab its own folder, so that one lab's index is never read as another's.
func (l *Lab) makeCache(dir string) (string, error) {
	if dir == "" {
		caches, err := os.UserCacheDir()
		if err != nil {
			return "", badinput.Errorf("a lab in a bucket needs a cache folder (%w); set HOME", err)
		}
		dir = filepath.Join(caches, "nightlab")
	}
	dir = filepath.Join(dir, "lab-"+l.Mark())
	if err := os.MkdirAll(dir, store.FolderMode); err != nil {
		return "", badinput.Errorf("cannot keep this machine's files for %s: %w", l.Location, err)
	}
	if err := hideFromGit(l.ctx, dir); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}
