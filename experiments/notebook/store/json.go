package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// WriteOnce stores value as JSON. It never replaces a file: if path exists, the error is fs.ErrExist.
func WriteOnce[T any](ctx context.Context, path Path, value T) error {
	return path.Create(ctx, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

// WriteFirst is WriteOnce for steps that may be repeated: it keeps the first value, and gives no error.
func WriteFirst[T any](ctx context.Context, path Path, value T) error {
	return Ignore(fs.ErrExist, WriteOnce(ctx, path, value))
}

// Replace stores value as JSON over whatever path held.
func Replace[T any](ctx context.Context, path Path, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return path.backend.put(ctx, path.key, text)
}

// Read decodes a JSON file. It reports false for a missing one.
func Read[T any](ctx context.Context, path Path) (T, bool, error) {
	var value T
	text, found, err := path.Bytes(ctx)
	if !found {
		return value, false, err
	}
	if err := json.Unmarshal(text, &value); err != nil {
		return value, false, Damaged(path.String(), err)
	}
	return value, true, nil
}

// ReadEach decodes JSON files in dir, several at once. All of them must exist.
func ReadEach[T any](ctx context.Context, dir Path, names []string) ([]T, error) {
	return readEach(ctx, dir, names, Read[T])
}

func readEach[T any](ctx context.Context, dir Path, names []string, read func(context.Context, Path) (T, bool, error)) ([]T, error) {
	values := make([]T, len(names))
	indexes := make([]int, len(names))
	for i := range indexes {
		indexes[i] = i
	}
	// The backend decides whether an ended context stops the reading.
	return values, parallel.Each(context.WithoutCancel(ctx), indexes, func(i int) (err error) {
		var found bool
		values[i], found, err = read(ctx, dir.Join(names[i]))
		if !found && err == nil {
			return fmt.Errorf("%s was removed while it was being read; try again", dir.Join(names[i]))
		}
		return err
	})
}

// Series is a list of write-once JSON files: PREFIX1.json, PREFIX2.json and so on.
type Series[T any] struct{ Prefix Path }

// Path names a file of the series. The first has number 1.
func (s Series[T]) Path(number int) Path {
	return Path{s.Prefix.backend, fmt.Sprintf("%s%d.json", s.Prefix.key, number)}
}

// All reads the files in order, up to the first that is missing.
func (s Series[T]) All(ctx context.Context) ([]T, error) {
	var values []T
	for {
		value, found, err := Read[T](ctx, s.Path(len(values)+1))
		if !found {
			return values, err
		}
		values = append(values, value)
	}
}

// Add stores value under the first free number.
func (s Series[T]) Add(ctx context.Context, value T) error {
	for number := 1; ; number++ {
		taken, err := s.Path(number).Exists(ctx)
		if taken {
			continue
		}
		if err == nil {
			err = WriteOnce(ctx, s.Path(number), value)
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}
