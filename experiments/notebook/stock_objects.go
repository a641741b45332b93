package notebook

import (
	"errors"
	"io"
	"os"
	"path"
	"time"

	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

const objectsDir = "objects/objects/"

// Objects gives the lab's objects where they are kept, and not as this machine has cached them.
func (s *Stock) Objects() filetree.Objects { return storedObjects{s} }

type storedObjects struct{ *Stock }

func (o storedObjects) Walk(visit func(name string, size int64, written time.Time) error) error {
	dir := o.lab.at(objectsDir)
	if o.lab.Bucket == nil {
		return walkFlat(dir.String(), visit)
	}
	return dir.walk(func(file bucket.Object) error { return visit(path.Base(file.Key), file.Size, file.ModTime) })
}

// walkFlat does not sort, which would hold millions of names in memory.
func walkFlat(dir string, visit func(string, int64, time.Time) error) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	for err == nil {
		var files []os.FileInfo
		files, err = folder.Readdir(1024)
		for i := 0; err == nil && i < len(files); i++ {
			err = visit(files[i].Name(), files[i].Size(), files[i].ModTime())
		}
	}
	return errors.Join(unless(io.EOF, err), folder.Close())
}

func (o storedObjects) Open(name string) (io.ReadCloser, error) {
	return o.lab.store.open(objectsDir + name)
}

// Remove takes this machine's copy too.
func (o storedObjects) Remove(name string) error {
	if err := o.remove(objectsDir + name); err != nil || o.lab.Bucket == nil {
		return err
	}
	return folderStore(o.lab.Dir).remove(objectsDir + name)
}
