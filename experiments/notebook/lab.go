package notebook

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// Lab is the folder or bucket that holds everything stored.
type Lab struct {
	Location string // what --lab takes: an absolute path, or a URL
	Dir      string // absolute; for a lab in a bucket, this machine's cache and scratch
	ID       string // tells this lab's workflows from others' on a shared Temporal server
	Files    *filetree.Store
	Bucket   *bucket.Bucket // nil for a folder

	format   int // as it was when the lab was opened or upgraded
	store    store
	journals journals
	guard    guard
}

type labFile struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
}

const labFileName = "lab.json"

// LabFormat is the version of a lab as a whole. Format 2 added files in pieces to snapshots.
const LabFormat = 2

func newLabFile() labFile { return labFile{Format: LabFormat, ID: strings.ToLower(rand.Text()[:8])} }

// Create opens the lab in a folder or at a URL, making it if need be. It keeps gc away, as Hold does.
func Create(location string) (*Lab, error) {
	lab, err := openOrMake(location)
	if err != nil {
		return nil, err
	}
	return lab, lab.Hold()
}

func openOrMake(location string) (*Lab, error) {
	if bucket.IsURL(location) {
		return CreateIn(location, "")
	}
	entries, err := os.ReadDir(location)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, badinput.Errorf("cannot use %s as the lab: %w", location, err)
	}
	names := slices.DeleteFunc(lists.Map(entries, fs.DirEntry.Name), process.IsScratch)
	if len(names) == 0 {
		if err := writeFirst(address{folderStore(location), labFileName}, newLabFile()); err != nil {
			return nil, err
		}
		names = []string{labFileName}
	}
	// A kill or a full disk may have cut the making of the lab short.
	if slices.Contains(names, labFileName) && !slices.Contains(names, "objects") {
		if err := hideFromGit(location); err != nil {
			return nil, err
		}
	}
	return openFolder(location)
}

// hideFromGit is there because a lab often lies inside the user's repository.
func hideFromGit(dir string) error {
	return unless(fs.ErrExist, folderStore(dir).create(".gitignore", func(w io.Writer) error {
		_, err := io.WriteString(w, "*\n")
		return err
	}))
}

// Open opens an existing lab, in a folder or at a URL.
func Open(location string) (*Lab, error) {
	if !bucket.IsURL(location) {
		return openFolder(location)
	}
	remote, err := bucket.Open(location)
	if err != nil {
		return nil, err
	}
	return openBucket(remote, "")
}

func openFolder(dir string) (*Lab, error) {
	lab, err := Browse(dir)
	if err != nil {
		return nil, err
	}
	if lab.Files, err = filetree.Open(filepath.Join(lab.Dir, "objects")); err != nil {
		return nil, err
	}
	return lab, nil
}

// Browse opens a lab in a folder for its names and plans, and writes nothing. Files is nil.
func Browse(dir string) (*Lab, error) {
	header, err := readLabFile(folderStore(dir), dir)
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	return &Lab{Location: dir, Dir: dir, ID: header.ID, format: header.Format, store: folderStore(dir), journals: folderStore(dir)}, nil
}

func readLabFile(from store, location string) (labFile, error) {
	header, found, err := read[labFile](address{from, labFileName})
	switch {
	case err != nil:
		return header, err
	case !found:
		return header, badinput.Errorf("%s is not a lab; name one with --lab or NIGHTLAB_LAB (`nightlab run` makes one in a new or empty folder)", location)
	case header.Format > LabFormat:
		return header, badinput.Errorf("the lab in %s has format %d, and this nightlab reads up to %d; upgrade nightlab", location, header.Format, LabFormat)
	}
	return header, nil
}

// upgrade makes earlier releases refuse the lab, and must come before a snapshot is stored.
// Nothing else is rewritten, since all that an earlier format holds is valid in this one.
func (l *Lab) upgrade() error {
	if l.format == LabFormat {
		return nil
	}
	if err := replace(l.at(labFileName), labFile{Format: LabFormat, ID: l.ID}); err != nil {
		return fmt.Errorf("raising the lab's format to %d: %w", LabFormat, err)
	}
	l.format = LabFormat
	return nil
}

// Local names a path among this machine's scratch files, all of which can be
// rebuilt from the records.
func (l *Lab) Local(elements ...string) string {
	return filepath.Join(append([]string{l.Dir, "local"}, elements...)...)
}

// Names lists the lab's experiments.
func (l *Lab) Names() ([]string, error) { return list(l.at("experiments")) }
