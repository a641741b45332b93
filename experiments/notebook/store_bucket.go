package notebook

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// bucketStore is a store in a bucket.
type bucketStore struct {
	bucket *bucket.Bucket
	copies folderStore // on this machine
}

func (b bucketStore) locate(key string) string { return b.bucket.URL() + "/" + key }
func (b bucketStore) put(key string, text []byte) error {
	return b.bucket.Put(key, bytes.NewReader(text))
}
func (b bucketStore) remove(key string) error                { return b.bucket.Remove(key) }
func (b bucketStore) open(key string) (io.ReadCloser, error) { return b.bucket.Open(key) }
func (b bucketStore) has(key string) (bool, error)           { return b.bucket.Has(key) }
func (b bucketStore) names(dir string) ([]string, error)     { return b.bucket.Names(dir) }

func (b bucketStore) walk(dir string, visit func(bucket.Object) error) error {
	return b.bucket.Walk(dir, visit)
}

// create goes through a file, since an upload may have to start again, and may be large.
func (b bucketStore) create(key string, write func(io.Writer) error) error {
	draft, err := b.scratch(write)
	if err != nil {
		return err
	}
	return errors.Join(b.bucket.Create(key, draft), draft.Close())
}

// scratch gives an open file of what write produces. It has no name, so not even a crash leaves it behind.
func (b bucketStore) scratch(write func(io.Writer) error) (*os.File, error) {
	if err := os.MkdirAll(string(b.copies), folderMode); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(string(b.copies), process.ScratchPrefix())
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.Remove(file.Name()), write(file)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (b bucketStore) onDisk(key string) (string, error) {
	if path, err := b.copies.onDisk(key); !errors.Is(err, fs.ErrNotExist) {
		return path, err
	}
	body, err := b.bucket.Open(key)
	if err != nil {
		return "", err
	}
	err = unless(fs.ErrExist, b.copies.create(key, copyOf(body)))
	return b.copies.locate(key), errors.Join(err, body.Close())
}

func copyOf(r io.Reader) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	}
}
