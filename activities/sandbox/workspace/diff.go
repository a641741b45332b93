package workspace

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Past these sizes, of one file and of the patches so far, a change is summarised.
const (
	maxPatchedFile = 1 << 20
	maxPatches     = 16 << 20
)

// Status says what happened to a file.
type Status string

// What can happen to a file. A rename is a deletion and an addition.
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
)

// FileChange is how one file differs between two snapshots.
type FileChange struct {
	Path   string
	Status Status
	// Patch is in git's format. For a huge file, or one that is not UTF-8 text,
	// it is one line with the content's hash, which git apply skips.
	Patch string
}

// Diff lists, by path, the workspace files that differ between two snapshots.
// It leaves out ignored files.
func Diff(store *filetree.Store, origin Origin, before, after filetree.ID) ([]FileChange, error) {
	return diff(store, origin, before, after, describe)
}

type describer func(store *filetree.Store, change filetree.Change, maxSize int64) (FileChange, error)

// Edits is Diff without the patches.
func Edits(store *filetree.Store, origin Origin, before, after filetree.ID) ([]filetree.Change, error) {
	ignored, err := ignoreRules(store, origin)
	if err != nil {
		return nil, err
	}
	from, err := store.Lookup(before, workspaceName)
	if err != nil {
		return nil, err
	}
	to, err := store.Lookup(after, workspaceName)
	if err != nil {
		return nil, err
	}
	return store.Compare(from, to, ignored)
}

// FilesOf returns the folder of a task's own files. If it has none, as when they come with its image, those are the prepared workspace's.
func FilesOf(store *filetree.Store, origin Origin) (filetree.ID, error) {
	if origin.Source != "" {
		return origin.Source, nil
	}
	return store.Sub(origin.Prepared, workspaceName)
}

func diff(store *filetree.Store, origin Origin, before, after filetree.ID, describe describer) ([]FileChange, error) {
	changes, err := Edits(store, origin, before, after)
	if err != nil {
		return nil, err
	}
	var files []FileChange
	room := maxPatches
	for _, change := range changes {
		file, err := describe(store, change, int64(min(room, maxPatchedFile)))
		if err != nil {
			return nil, fmt.Errorf("diff %q: %w", change.Path, err)
		}
		files, room = append(files, file), room-len(file.Patch)
	}
	return files, nil
}

// fileVersion is one side of a change.
type fileVersion struct {
	filetree.Entry
	text []byte
}

func describe(store *filetree.Store, change filetree.Change, maxSize int64) (file FileChange, err error) {
	file = FileChange{Path: change.Path, Status: Modified}
	if change.Before.Kind == 0 {
		file.Status = Added
	} else if change.After.Kind == 0 {
		file.Status = Deleted
	}
	before, after := fileVersion{Entry: change.Before}, fileVersion{Entry: change.After}
	for _, v := range []*fileVersion{&before, &after} {
		if err := v.load(store, maxSize); err != nil {
			return file, err
		}
		if v.Size > maxSize || bytes.IndexByte(v.text, 0) >= 0 || !utf8.Valid(v.text) {
			file.Patch = fmt.Sprintf("Binary or large file %s: %s -> %s\n", quote(file.Path), before.summary(), after.summary())
			return file, nil
		}
	}
	err = file.addPatches(before, after, (*FileChange).addPatch)
	return file, err
}

func (v *fileVersion) load(store *filetree.Store, maxSize int64) (err error) {
	if v.Kind == filetree.Link {
		v.text = []byte(v.Ref)
	} else if v.Kind == filetree.File && v.Size <= maxSize {
		v.text, err = store.Content(v.Entry)
	}
	return err
}

func (f *FileChange) addPatches(before, after fileVersion, add func(*FileChange, fileVersion, fileVersion) error) error {
	if f.Status == Modified && before.Kind != after.Kind { // git has no patch from a file to a link
		if err := add(f, before, fileVersion{}); err != nil {
			return err
		}
		before = fileVersion{}
	}
	return add(f, before, after)
}

func (f *FileChange) header(before, after fileVersion) string {
	header := "diff --git " + quote("a/"+f.Path) + " " + quote("b/"+f.Path) + "\n"
	switch {
	case before.Kind == 0:
		return header + "new file mode " + after.mode() + "\n"
	case after.Kind == 0:
		return header + "deleted file mode " + before.mode() + "\n"
	case before.mode() != after.mode():
		return header + "old mode " + before.mode() + "\nnew mode " + after.mode() + "\n"
	}
	return header
}

func (f *FileChange) addPatch(before, after fileVersion) error {
	from, to := quote("a/"+f.Path), quote("b/"+f.Path)
	f.Patch += f.header(before, after)
	if strings.Contains(f.Path, " ") { // a tab marks where such a name ends
		from, to = from+"\t", to+"\t"
	}
	if before.Kind == 0 {
		from = "/dev/null"
	} else if after.Kind == 0 {
		to = "/dev/null"
	}
	old := string(before.text)
	unified, err := udiff.ToUnifiedDiff(from, to, old, udiff.Lines(old, string(after.text)), udiff.DefaultContextLines)
	if err != nil {
		return err
	}
	f.Patch += unified.String()
	return nil
}

func (v fileVersion) mode() string {
	switch {
	case v.Kind == filetree.Link:
		return "120000"
	case v.Executable():
		return "100755"
	}
	return "100644"
}

func (v fileVersion) summary() string {
	switch v.Kind {
	case filetree.File:
		hash := "sha256"
		if v.InPieces {
			hash = "pieces" // not what sha256sum would print
		}
		return fmt.Sprintf("%s %s (%d bytes, mode %s)", hash, v.Ref, v.Size, v.mode())
	case filetree.Link:
		return "link to " + quote(v.Ref)
	}
	return "absent"
}

// quote writes a name as git does: in quotes, with escapes, unless it is plain ASCII.
func quote(name string) string {
	var quoted strings.Builder
	for _, c := range []byte(name) {
		switch {
		case c == '"' || c == '\\':
			quoted.Write([]byte{'\\', c})
		case c < ' ' || c > '~':
			fmt.Fprintf(&quoted, `\%03o`, c)
		default:
			quoted.WriteByte(c)
		}
	}
	if quoted.Len() == len(name) {
		return name
	}
	return `"` + quoted.String() + `"`
}
