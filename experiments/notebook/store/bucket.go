package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// InBucket gives the root of the store in a bucket. Downloads and temporary files go in cacheDir.
func InBucket(remote *bucket.Bucket, cacheDir string) Path {
	return Path{backend: bucketStore{bucket: remote, copies: folderStore(cacheDir)}}
}

// bucketStore is a store in a bucket.
type bucketStore struct {
	bucket *bucket.Bucket
	copies folderStore // on this machine
}

func (b bucketStore) locate(key string) string { return b.bucket.URL() + "/" + key }
func (b bucketStore) put(ctx context.Context, key string, text []byte) error {
	return b.bucket.Put(ctx, key, bytes.NewReader(text))
}
func (b bucketStore) remove(ctx context.Context, key string) error { return b.bucket.Remove(ctx, key) }
func (b bucketStore) open(ctx context.Context, key string) (io.ReadCloser, error) {
	return b.bucket.Open(ctx, key)
}
func (b bucketStore) has(ctx context.Context, key string) (bool, error) {
	return b.bucket.Has(ctx, key)
}
func (b bucketStore) names(ctx context.Context, dir string) ([]string, error) {
	return b.bucket.Names(ctx, dir)
}

func (b bucketStore) walk(ctx context.Context, dir string, visit func(bucket.Object) error) error {
	return b.bucket.Walk(ctx, dir, visit)
}

// create buffers in a file, since an upload may have to start again, and may be too large for memory.
func (b bucketStore) create(ctx context.Context, key string, write func(io.Writer) error) error {
	temp, err := b.tempFile(write)
	if err != nil {
		return err
	}
	return errors.Join(b.bucket.Create(ctx, key, temp), temp.Close())
}

// tempFile gives an open file of what write produces. It is unlinked at once, so not even a crash leaves it behind.
func (b bucketStore) tempFile(write func(io.Writer) error) (*os.File, error) {
	if err := os.MkdirAll(string(b.copies), FolderMode); err != nil {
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

func (b bucketStore) onDisk(ctx context.Context, key string) (string, error) {
	if path, err := b.copies.onDisk(ctx, key); !errors.Is(err, fs.ErrNotExist) {
		return path, err
	}
	body, err := b.bucket.Open(ctx, key)
	if err != nil {
		return "", err
	}
	err = Ignore(fs.ErrExist, b.copies.create(ctx, key, copyOf(body)))
	return b.copies.locate(key), errors.Join(err, body.Close())
}

func copyOf(r io.Reader) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	}
}
