package notebook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// unless drops an error that is expected.
func unless(expected, err error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

// writeOnce stores value durably. It never replaces a file: if path exists,
// the error is fs.ErrExist.
func writeOnce[T any](path address, value T) error {
	return path.create(func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

// writeFirst is writeOnce for steps that may be repeated: the first value stands.
func writeFirst[T any](path address, value T) error {
	return unless(fs.ErrExist, writeOnce(path, value))
}

// replace stores value over whatever path held, all or nothing.
func replace[T any](path address, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return path.store.put(path.key, text)
}

// readBytes reports false for a missing file.
func readBytes(path address) ([]byte, bool, error) {
	file, err := path.open()
	if err != nil {
		return nil, false, unless(fs.ErrNotExist, err)
	}
	text, err := io.ReadAll(file)
	err = errors.Join(err, file.Close())
	return text, err == nil, err
}

// read reports false for a missing file.
func read[T any](path address) (T, bool, error) {
	var value T
	text, found, err := readBytes(path)
	if !found {
		return value, false, err
	}
	if err := json.Unmarshal(text, &value); err != nil {
		return value, false, damaged(path.String(), err)
	}
	return value, true, nil
}

// readEach reads files that a listing of dir has named, several at once.
func readEach[T any](dir address, names []string, read func(address) (T, bool, error)) ([]T, error) {
	values := make([]T, len(names))
	places := make([]int, len(names))
	for i := range places {
		places[i] = i
	}
	return values, parallel.Each(context.Background(), places, func(i int) error {
		value, found, err := read(dir.join(names[i]))
		if values[i] = value; !found && err == nil {
			return fmt.Errorf("%s was removed while it was being read; try again", dir.join(names[i]))
		}
		return err
	})
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged (%w); restore it from a backup, or move it away", path, cause)
}

// list gives the sorted names in dir, without drafts. A missing folder is empty.
func list(dir address) ([]string, error) {
	names, err := dir.store.names(dir.key)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, ".") }), nil
}

// series is a list of immutable files: PREFIX1.json, PREFIX2.json and so on.
type series[T any] struct{ prefix address }

func (s series[T]) path(number int) address { return s.prefix.plus(fmt.Sprintf("%d.json", number)) }

func (s series[T]) all() ([]T, error) {
	var values []T
	for {
		value, found, err := read[T](s.path(len(values) + 1))
		if !found {
			return values, err
		}
		values = append(values, value)
	}
}

// add stores value under the first free number.
func (s series[T]) add(value T) error {
	for number := 1; ; number++ {
		taken, err := s.path(number).exists()
		if taken {
			continue
		}
		if err == nil {
			err = writeOnce(s.path(number), value)
		}
		if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}
