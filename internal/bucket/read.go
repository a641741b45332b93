package bucket

import (
	"context"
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
)

const pageSize = 1000

// Open reads key. If it is missing, the error is fs.ErrNotExist.
func (b *Bucket) Open(key string) (io.ReadCloser, error) {
	r := &reader{bucket: b, key: key}
	if err := b.retry(key, r.connect); err != nil {
		return nil, err
	}
	r.version = r.latest
	return r, nil
}

// reader goes on from where a broken download stopped.
type reader struct {
	bucket          *Bucket
	key             string
	body            io.ReadCloser // nil after it broke
	offset, size    int64
	version, latest string // the ETags of the first request and the last
}

func (r *reader) connect() error {
	body, err := r.bucket.blobs.NewRangeReader(context.Background(), r.bucket.prefix+r.key, r.offset, -1, nil)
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
	err = r.bucket.retry(r.key, func() (err error) {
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
func (b *Bucket) Has(key string) (bool, error) {
	err := b.retry(key, func() error {
		// This asks for one byte, since the answer to HEAD cannot say that the bucket itself is missing.
		body, err := b.blobs.NewRangeReader(context.Background(), b.prefix+key, 0, 1, nil)
		if status, _ := answer(err); status == http.StatusRequestedRangeNotSatisfiable {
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
func (b *Bucket) Walk(dir string, visit func(Object) error) error { return b.list(dir, "", visit) }

// Names gives the sorted names of the files and folders directly in dir.
func (b *Bucket) Names(dir string) ([]string, error) {
	var names []string
	err := b.list(dir, "/", func(object Object) error {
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

func (b *Bucket) list(dir, delimiter string, visit func(Object) error) error {
	options := &blob.ListOptions{Prefix: b.prefix + asFolder(dir), Delimiter: delimiter}
	for token := blob.FirstPageToken; len(token) > 0; {
		var page []*blob.ListObject
		err := b.retry(dir, func() error {
			objects, next, err := b.blobs.ListPage(context.Background(), token, pageSize, options)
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
				continue // the mark that some tools leave for a folder
			}
			if err := visit(Object{Key: strings.TrimPrefix(object.Key, b.prefix), Size: object.Size, ModTime: object.ModTime}); err != nil {
				return err
			}
		}
	}
	return nil
}
