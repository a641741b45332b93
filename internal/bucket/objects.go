package bucket

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"

	"github.com/nightlab-dev/nightlab/internal/badinput"
)

const pageSize = 1000

// Open reads key, for as long as ctx lasts. If key is missing, the error is fs.ErrNotExist.
func (b *Bucket) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	r := &reader{ctx: ctx, bucket: b, key: key}
	if err := b.retry(ctx, key, r.connect); err != nil {
		return nil, err
	}
	r.version = r.latest
	return r, nil
}

// reader resumes a broken download from where it stopped.
type reader struct {
	ctx             context.Context
	bucket          *Bucket
	key             string
	body            io.ReadCloser // nil after it broke
	offset, size    int64
	version, latest string // the ETags of the first request and the last
}

func (r *reader) connect() error {
	body, err := r.bucket.blobs.NewRangeReader(r.ctx, r.bucket.prefix+r.key, r.offset, -1, nil)
	if err != nil {
		return err
	}
	var response s3.GetObjectOutput
	body.As(&response)
	r.body, r.size, r.latest = body, body.Size(), aws.ToString(response.ETag)
	return nil
}

func (r *reader) Read(p []byte) (n int, err error) {
	ended := false
	err = r.bucket.retry(r.ctx, r.key, func() (err error) {
		if r.body == nil {
			if err := r.connect(); err != nil {
				return err
			}
		}
		n, err = r.body.Read(p)
		r.offset += int64(n)
		if ended = errors.Is(err, io.EOF) || err != nil && r.offset == r.size; ended || err == nil || n > 0 {
			return nil // a body that broke says so again at the next read
		}
		err, r.body = errors.Join(err, r.body.Close()), nil
		return err
	})
	switch {
	case r.latest != r.version || errors.Is(err, fs.ErrNotExist):
		return 0, fmt.Errorf("%s: %w: the download broke off, and the file has changed since", r.bucket.locate(r.key), ErrUnreachable)
	case ended:
		return n, io.EOF
	}
	return n, err
}

func (r *reader) Close() error {
	if r.body == nil {
		return nil
	}
	return r.body.Close()
}

// Has reports whether key exists.
func (b *Bucket) Has(ctx context.Context, key string) (bool, error) {
	err := b.retry(ctx, key, func() error {
		// This asks for one byte, since the answer to HEAD cannot say that the bucket itself is missing.
		body, err := b.blobs.NewRangeReader(ctx, b.prefix+key, 0, 1, nil)
		if status, _ := statusOf(err); status == http.StatusRequestedRangeNotSatisfiable {
			return nil // it is empty
		}
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, body)
		return errors.Join(err, body.Close())
	})
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Object is a stored file.
type Object struct {
	Key     string
	Size    int64
	ModTime time.Time
}

// Walk visits every object below dir, at any depth. An empty dir is the whole prefix.
func (b *Bucket) Walk(ctx context.Context, dir string, visit func(Object) error) error {
	return b.list(ctx, dir, "", visit)
}

// Names gives the sorted names of the files and folders directly in dir.
func (b *Bucket) Names(ctx context.Context, dir string) ([]string, error) {
	var names []string
	err := b.list(ctx, dir, "/", func(object Object) error {
		if name := strings.TrimSuffix(strings.TrimPrefix(object.Key, asFolder(dir)), "/"); name != "" {
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func asFolder(dir string) string { return strings.TrimPrefix(strings.TrimSuffix(dir, "/")+"/", "/") }

func (b *Bucket) list(ctx context.Context, dir, delimiter string, visit func(Object) error) error {
	options := &blob.ListOptions{Prefix: b.prefix + asFolder(dir), Delimiter: delimiter}
	for token := blob.FirstPageToken; len(token) > 0; {
		var page []*blob.ListObject
		err := b.retry(ctx, dir, func() error {
			objects, next, err := b.blobs.ListPage(ctx, token, pageSize, options)
			if err == nil {
				page, token = objects, next
			}
			return err
		})
		if err != nil {
			return err
		}
		for _, object := range page {
			if !object.IsDir && strings.HasSuffix(object.Key, "/") {
				continue // some tools store an empty object for each folder
			}
			if err := visit(Object{Key: strings.TrimPrefix(object.Key, b.prefix), Size: object.Size, ModTime: object.ModTime}); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeIDField is the metadata that tells one call of Create from any other, even with the same bytes.
const writeIDField = "write"

// Put stores all of r, from its start, over whatever key held.
func (b *Bucket) Put(ctx context.Context, key string, r io.ReadSeeker) error {
	return b.retry(ctx, key, func() error { return b.upload(ctx, key, r, blob.WriterOptions{}) })
}

// Create is Put for a key that is free. Otherwise the error is fs.ErrExist.
func (b *Bucket) Create(ctx context.Context, key string, r io.ReadSeeker) error {
	writeID, tries := rand.Text(), 0
	return b.retry(ctx, key, func() error {
		tries++
		err := b.upload(ctx, key, r, blob.WriterOptions{IfNotExist: true, Metadata: map[string]string{writeIDField: writeID}})
		if status, _ := statusOf(err); status != http.StatusPreconditionFailed || tries == 1 {
			return err
		}
		// An earlier try may have succeeded, with only its response lost.
		stored, lookErr := b.blobs.Attributes(ctx, b.prefix+key)
		if lookErr != nil || stored.Metadata[writeIDField] == writeID {
			return lookErr
		}
		return err
	})
}

func (b *Bucket) upload(ctx context.Context, key string, r io.ReadSeeker, options blob.WriterOptions) error {
	if _, err := r.Seek(0, io.SeekStart); err != nil {
		return err
	}
	options.ContentType = "application/octet-stream"
	return b.blobs.Upload(ctx, b.prefix+key, r, &options)
}

// Remove deletes key, if it exists.
func (b *Bucket) Remove(ctx context.Context, key string) error {
	return b.retry(ctx, key, func() error {
		err := b.blobs.Delete(ctx, b.prefix+key)
		if _, code := statusOf(err); code == "NotFound" || code == "NoSuchKey" {
			return nil
		}
		return err
	})
}

// CheckConditionalWrites fails unless the server refuses to create a key twice. Some ignore the condition, and overwrite.
func (b *Bucket) CheckConditionalWrites(ctx context.Context) error {
	key := ".probe-" + rand.Text()
	if err := b.Create(ctx, key, strings.NewReader("first")); err != nil {
		return err
	}
	err := b.Create(ctx, key, strings.NewReader("second"))
	switch {
	case err == nil:
		err = badinput.Errorf("the server of %s ignores If-None-Match, so two workers could overwrite each other's results; use one that has conditional writes", b.URL())
	case errors.Is(err, fs.ErrExist):
		err = nil
	}
	return errors.Join(err, b.Remove(ctx, key))
}
