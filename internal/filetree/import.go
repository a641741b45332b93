package filetree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Source says which files to import: those of Dir, or of Git. The zero Source
// is the empty folder. Nothing named .git or .nightlab is ever imported.
type Source struct {
	// Dir is a host folder. At a repository's root it gives the tracked files as
	// they are on disk; elsewhere, all that its .gitignore files do not name.
	Dir string
	All bool // take Dir's untracked and ignored files too

	Git string // a repository's path or URL
	Rev string // its commit; HEAD if empty

	Exclude []string // host paths to leave out, where they lie inside the source
}

// Import stores a source's files. They all get the time Epoch and git's
// permissions, so the ID depends on content alone.
func (s *Store) Import(ctx context.Context, source Source) (ID, error) {
	source.Exclude = append([]string{s.objects, s.tmp}, source.Exclude...)
	switch {
	case source.Dir != "" && source.Git != "":
		return "", errors.New("give a folder or a git repository, not both")
	case source.Git != "":
		return s.write(ctx, func(b *Batch) (ID, error) { return importCommit(ctx, b, source) })
	case source.Rev != "":
		return "", fmt.Errorf("rev %q needs a git repository: set git too", source.Rev)
	case source.Dir != "":
		return s.write(ctx, func(b *Batch) (ID, error) { return importDir(ctx, b, source) })
	}
	return "", nil
}

func importDir(ctx context.Context, b *Batch, source Source) (ID, error) {
	dir, err := existingFolder(source.Dir)
	if err != nil {
		return "", err
	}
	excluded, err := exclusionsIn(dir, source.Exclude)
	if err != nil {
		return "", err
	}
	s := scan{ctx: ctx, store: b.store, batch: b, normalise: true}
	unwanted := func(string, bool) bool { return false }
	switch {
	case source.All:
	case isRepository(dir):
		tracked := trackedPaths{}
		if err := tracked.add(ctx, dir, "", excluded); err != nil {
			return "", err
		}
		unwanted, s.dropEmpty = tracked.lacks, true
	default:
		ignore := Ignore{}
		unwanted, s.enter = ignore.matchesLast, ignore.load
	}
	s.skip = func(name string, isDir bool) bool { return excluded.covers(name) || unwanted(name, isDir) }
	root, err := s.run(dir, "")
	return root.ID(), err
}

// load reads a host folder's .gitignore file, if it has one.
func (g Ignore) load(d hostDir, dir string) error {
	err := d.read(IgnoreFile, func(file *os.File) error {
		text, err := io.ReadAll(io.LimitReader(file, MaxFileSize))
		g.Add(dir, string(text))
		return err
	})
	if vanished(err) {
		return nil
	}
	return err
}

func existingFolder(dir string) (string, error) {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s: %w: create the folder or correct the path", dir, fs.ErrNotExist)
	case err != nil:
		return "", err
	case !info.IsDir():
		return "", fmt.Errorf("%s is a file: name a folder", dir)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// exclusions are slash-separated paths inside a source.
type exclusions map[string]bool

// exclusionsIn excludes both a link and what it points to.
func exclusionsIn(dir string, hostPaths []string) (exclusions, error) {
	excluded := exclusions{}
	for _, hostPath := range hostPaths {
		hostPath, err := filepath.Abs(hostPath)
		if err != nil {
			return nil, err
		}
		link := filepath.Join(resolved(filepath.Dir(hostPath)), filepath.Base(hostPath))
		for _, candidate := range []string{link, resolved(hostPath)} {
			if candidate == dir {
				return nil, fmt.Errorf("%s must stay hidden from the agent: use another folder", dir)
			}
			if inside, ok := strings.CutPrefix(candidate, strings.TrimSuffix(dir, "/")+"/"); ok {
				excluded[inside] = true
			}
		}
	}
	return excluded, nil
}

// resolved follows the links in as much of an absolute path as exists. The
// rest may still be in an older commit.
func resolved(hostPath string) string {
	if target, err := filepath.EvalSymlinks(hostPath); err == nil {
		return target
	}
	return filepath.Join(resolved(filepath.Dir(hostPath)), filepath.Base(hostPath))
}

func (x exclusions) covers(name string) bool {
	for ; name != "." && name != "/"; name = path.Dir(name) {
		if base := path.Base(name); x[name] || strings.EqualFold(base, ".git") || base == ".nightlab" {
			return true
		}
	}
	return false
}

// trackedPaths says of each tracked file, and each folder above one, whether it is a folder.
type trackedPaths map[string]bool

func (t trackedPaths) lacks(name string, isDir bool) bool {
	wantDir, found := t[name]
	return !found || wantDir != isDir
}

// add reads the index of the repository at prefix inside root.
func (t trackedPaths) add(ctx context.Context, root, prefix string, excluded exclusions) error {
	rows, err := gitRows(ctx, filepath.Join(root, prefix), "ls-files", "--stage", "-z")
	if err != nil {
		return err
	}
	for _, row := range rows {
		name := join(prefix, row.path)
		if excluded.covers(name) {
			continue
		}
		if row.fields[0] == submoduleMode {
			if err := requireCheckedOut(root, name); err != nil {
				return err
			}
			if err := t.add(ctx, root, name, excluded); err != nil {
				return err
			}
			continue
		}
		t[name] = false
		for dir := path.Dir(name); dir != "." && !t[dir]; dir = path.Dir(dir) {
			t[dir] = true
		}
	}
	return nil
}

// ImportFile stores a folder that holds one file, as Import would.
func (s *Store) ImportFile(name string, content []byte, executable bool) (ID, error) {
	return s.Write(func(b *Batch) (_ ID, err error) {
		file := Entry{Name: name, Kind: File, Size: int64(len(content))}
		if executable {
			file.Perm = 0o755
		}
		if file.Ref, _, err = b.add(bytes.NewReader(content), file.Size); err != nil {
			return "", err
		}
		return b.Folder([]Entry{normalised(file)})
	})
}
