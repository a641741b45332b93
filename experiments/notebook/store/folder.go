package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// FolderMode keeps a lab private to its owner, since transcripts and snapshots may hold private code.
const FolderMode = 0o700

// InFolder gives the root of the store in dir.
func InFolder(dir string) Path { return Path{backend: folderStore(dir)} }

// folderStore is a store in the folder that it names.
type folderStore string

func (f folderStore) locate(key string) string { return filepath.Join(string(f), key) }

func (f folderStore) create(_ context.Context, key string, write func(io.Writer) error) error {
	if err := f.write(key, write, os.Link); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(f.locate(key)))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func (f folderStore) put(_ context.Context, key string, text []byte) error {
	return f.write(key, func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	}, os.Rename)
}

// write fills a temporary file, and links or renames it into place once it is on disk. All temporary
// files are in the top folder, so that one listing finds those that a killed process left.
func (f folderStore) write(key string, write func(io.Writer) error, place func(temp, path string) error) error {
	path := f.locate(key)
	if err := os.MkdirAll(filepath.Dir(path), FolderMode); err != nil {
		return err
	}
	temp, err := os.CreateTemp(string(f), process.ScratchPrefix())
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temp.Name()) }()
	if err := errors.Join(write(temp), temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return place(temp.Name(), path)
}

func (f folderStore) remove(_ context.Context, key string) error {
	return Ignore(fs.ErrNotExist, os.Remove(f.locate(key)))
}

func (f folderStore) open(_ context.Context, key string) (io.ReadCloser, error) {
	return os.Open(f.locate(key))
}

func (f folderStore) has(_ context.Context, key string) (bool, error) {
	_, err := os.Lstat(f.locate(key))
	return err == nil, Ignore(fs.ErrNotExist, err)
}

func (f folderStore) onDisk(_ context.Context, key string) (string, error) {
	_, err := os.Stat(f.locate(key))
	return f.locate(key), err
}

func (f folderStore) names(_ context.Context, dir string) ([]string, error) {
	entries, err := os.ReadDir(f.locate(dir))
	return lists.Map(entries, fs.DirEntry.Name), Ignore(fs.ErrNotExist, err)
}

func (f folderStore) walk(_ context.Context, dir string, visit func(bucket.Object) error) error {
	return filepath.WalkDir(f.locate(dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return Ignore(fs.ErrNotExist, err)
		}
		info, err := entry.Info()
		if err != nil {
			return Ignore(fs.ErrNotExist, err)
		}
		key, err := filepath.Rel(string(f), path)
		if err != nil {
			return err
		}
		return visit(bucket.Object{Key: key, Size: info.Size(), ModTime: info.ModTime()})
	})
}

func (f folderStore) openJournal(_ context.Context, key string) (*transcript.Journal, error) {
	if err := os.MkdirAll(filepath.Dir(f.locate(key)), FolderMode); err != nil {
		return nil, err
	}
	return transcript.OpenJournal(f.locate(key))
}

func (f folderStore) readJournal(ctx context.Context, key string) (io.ReadCloser, error) {
	return f.open(ctx, key)
}

func (f folderStore) beginJournal(ctx context.Context, key string, write func(io.Writer) error) error {
	return f.create(ctx, key, write)
}

func (folderStore) sealJournal(context.Context, string) error { return nil }
