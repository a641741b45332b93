package notebook

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// Transcripts and snapshots may hold private code, so a lab is its owner's alone.
const (
	folderMode = 0o700
	fileMode   = 0o600
)

// folderStore is a store in the folder that it names.
type folderStore string

func (f folderStore) locate(key string) string { return filepath.Join(string(f), key) }

func (f folderStore) create(key string, write func(io.Writer) error) error {
	if err := f.place(key, write, os.Link); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(f.locate(key)))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (f folderStore) put(key string, text []byte) error {
	return f.place(key, func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	}, os.Rename)
}

// place writes a draft, and gives it its name once it is on disk. All drafts lie
// in the top folder, so that one look finds those of a killed process.
func (f folderStore) place(key string, write func(io.Writer) error, name func(draft, path string) error) error {
	path := f.locate(key)
	if err := os.MkdirAll(filepath.Dir(path), folderMode); err != nil {
		return err
	}
	draft, err := os.CreateTemp(string(f), process.ScratchPrefix())
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	if err := errors.Join(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return name(draft.Name(), path)
}

func (f folderStore) remove(key string) error {
	return unless(fs.ErrNotExist, os.Remove(f.locate(key)))
}

func (f folderStore) open(key string) (io.ReadCloser, error) { return os.Open(f.locate(key)) }

func (f folderStore) has(key string) (bool, error) {
	_, err := os.Lstat(f.locate(key))
	return err == nil, unless(fs.ErrNotExist, err)
}

func (f folderStore) onDisk(key string) (string, error) {
	_, err := os.Stat(f.locate(key))
	return f.locate(key), err
}

func (f folderStore) names(dir string) ([]string, error) {
	entries, err := os.ReadDir(f.locate(dir))
	return lists.Map(entries, fs.DirEntry.Name), unless(fs.ErrNotExist, err)
}

func (f folderStore) walk(dir string, visit func(bucket.Object) error) error {
	return filepath.WalkDir(f.locate(dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return unless(fs.ErrNotExist, err)
		}
		info, err := entry.Info()
		if err != nil {
			return unless(fs.ErrNotExist, err)
		}
		return visit(bucket.Object{Key: relative(string(f), path), Size: info.Size(), ModTime: info.ModTime()})
	})
}
