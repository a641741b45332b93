package notebook

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// Transcripts and snapshots may hold private code, so a lab is its owner's alone.
const (
	folderMode = 0o700
	fileMode   = 0o600
)

const draftPrefix = ".draft-"

// writeOnce stores value durably. It never replaces a file: if path exists,
// the error is fs.ErrExist.
func writeOnce[T any](path string, value T) error {
	return streamOnce(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

// streamOnce is writeOnce for whatever write produces.
func streamOnce(path string, write func(io.Writer) error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, draftPrefix)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// writeFirst is writeOnce for steps that may be repeated: the first value stands.
func writeFirst[T any](path string, value T) error {
	if err := writeOnce(path, value); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// replace stores value over whatever path held, all or nothing.
func replace[T any](path string, value T) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return err
	}
	return renameio.WriteFile(path, text, fileMode, renameio.WithTempDir(filepath.Dir(path)))
}

// read reports false for a missing file.
func read[T any](path string) (T, bool, error) {
	var value T
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return value, false, nil
	}
	if err != nil {
		return value, false, err
	}
	if err := json.Unmarshal(text, &value); err != nil {
		return value, false, damaged(path, err)
	}
	return value, true, nil
}

func damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged (%w); restore it from a backup, or move it away", path, cause)
}

// list gives the sorted names in dir, without drafts. A missing folder is empty.
func list(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	names := make([]string, 0, len(entries))
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// series is a list of immutable files: PREFIX1.json, PREFIX2.json and so on.
type series[T any] struct{ prefix string }

func (s series[T]) path(number int) string { return fmt.Sprintf("%s%d.json", s.prefix, number) }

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
		if _, err := os.Lstat(s.path(number)); err == nil {
			continue
		}
		if err := writeOnce(s.path(number), value); !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}
