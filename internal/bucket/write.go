package bucket

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"strings"

	"gocloud.dev/blob"

	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// markField holds what tells one call of Create from any other, even with the same bytes.
const markField = "write"

// Put stores all of r, from its start, over whatever key held.
func (b *Bucket) Put(key string, r io.ReadSeeker) error {
	return b.retry(key, func() error { return b.upload(key, r, blob.WriterOptions{}) })
}

// Create is Put for a key that is free. Otherwise the error is fs.ErrExist.
func (b *Bucket) Create(key string, r io.ReadSeeker) error {
	mark, tries := rand.Text(), 0
	return b.retry(key, func() error {
		tries++
		err := b.upload(key, r, blob.WriterOptions{IfNotExist: true, Metadata: map[string]string{markField: mark}})
		if status, _ := answer(err); status != http.StatusPreconditionFailed || tries == 1 {
			return err
		}
		// An earlier try may have landed, with only its answer lost.
		stored, lookErr := b.blobs.Attributes(context.Background(), b.prefix+key)
		if lookErr != nil || stored.Metadata[markField] == mark {
			return lookErr
		}
		return err
	})
}

func (b *Bucket) upload(key string, r io.ReadSeeker, options blob.WriterOptions) error {
	if _, err := r.Seek(0, io.SeekStart); err != nil {
		return err
	}
	options.ContentType = "application/octet-stream"
	return b.blobs.Upload(context.Background(), b.prefix+key, r, &options)
}

// Remove deletes key, if it exists.
func (b *Bucket) Remove(key string) error {
	return b.retry(key, func() error {
		err := b.blobs.Delete(context.Background(), b.prefix+key)
		if _, code := answer(err); code == "NotFound" || code == "NoSuchKey" {
			return nil
		}
		return err
	})
}

// ProveCreate fails unless the server refuses to create a key twice. Some ignore the condition, and overwrite.
func (b *Bucket) ProveCreate() error {
	key := ".probe-" + rand.Text()
	if err := b.Create(key, strings.NewReader("first")); err != nil {
		return err
	}
	err := b.Create(key, strings.NewReader("second"))
	switch {
	case err == nil:
		err = badinput.Errorf("the server of %s ignores If-None-Match, so two workers could overwrite each other's results; use one that has conditional writes", b.URL())
	case errors.Is(err, fs.ErrExist):
		err = nil
	}
	return errors.Join(err, b.Remove(key))
}
