package notebook

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// CreateIn is Create for a lab in a bucket, with this machine's files for it
// kept below dir. An empty dir stands for the user's cache folder.
func CreateIn(url, dir string) (*Lab, error) {
	remote, err := bucket.Open(url)
	if err != nil {
		return nil, err
	}
	names, err := list(address{store: bucketStore{bucket: remote}})
	if err == nil && len(names) == 0 {
		err = establish(remote)
	}
	if err != nil {
		return nil, err
	}
	lab, err := openBucket(remote, dir)
	if err != nil {
		return nil, err
	}
	return lab, lab.upgrade() // a worker stores snapshots without calling Hold
}

// Afresh opens a lab in a bucket again, with nothing remembered of what the bucket holds.
func (l *Lab) Afresh() (*Lab, error) { return openBucket(l.Bucket, filepath.Dir(l.Dir)) }

// establish makes a lab in an empty prefix. Of several machines that try at once, the first names it.
func establish(remote *bucket.Bucket) error {
	if err := remote.ProveCreate(); err != nil {
		return err
	}
	text, err := json.Marshal(newLabFile())
	if err != nil {
		return err
	}
	return unless(fs.ErrExist, remote.Create(labFileName, bytes.NewReader(text)))
}

func openBucket(remote *bucket.Bucket, dir string) (*Lab, error) {
	header, err := readLabFile(bucketStore{bucket: remote}, remote.URL())
	if err != nil {
		return nil, err
	}
	lab := &Lab{Location: remote.URL(), ID: header.ID, format: header.Format, Bucket: remote}
	if lab.Dir, err = lab.makeCache(dir); err != nil {
		return nil, err
	}
	if lab.Files, err = filetree.OpenShared(filepath.Join(lab.Dir, "objects"), remote); err != nil {
		return nil, err
	}
	shared := bucketStore{bucket: remote, copies: folderStore(lab.Local("copies"))}
	lab.store, lab.journals = shared, shared
	return lab, nil
}

// Mark tells a lab in a bucket from every other. The id alone would not do, since a copy of a lab keeps it.
func (l *Lab) Mark() string { return digest.Of([]string{l.ID, l.Location})[:12] }

// makeCache gives each lab its own folder, so that one's index is never read as
// another's.
func (l *Lab) makeCache(dir string) (string, error) {
	if dir == "" {
		caches, err := os.UserCacheDir()
		if err != nil {
			return "", badinput.Errorf("a lab in a bucket needs a cache folder (%w); set HOME", err)
		}
		dir = filepath.Join(caches, "nightlab")
	}
	dir = filepath.Join(dir, "lab-"+l.Mark())
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return "", badinput.Errorf("cannot keep this machine's files for %s: %w", l.Location, err)
	}
	if err := hideFromGit(dir); err != nil {
		return "", err
	}
	return filepath.Abs(dir)
}
