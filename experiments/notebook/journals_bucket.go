package notebook

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// In a bucket a journal is a chain of parts, each named by its byte offset and
// created only once. Two writers reach for the same name and one loses, so a
// worker that was replaced is stopped with no clock or lease. That is why parts
// stay after the whole journal has been stored.

// ErrSuperseded says that another worker has written to the journal since this one opened it.
var ErrSuperseded = errors.New("another worker has taken the ticket over")

func (b bucketStore) partsOf(key string) address { return address{b, key + ".parts"} }

// partName is padded, so that a listing made while parts are added has no gap.
func partName(offset int64) string { return fmt.Sprintf("%012d", offset) }

func (b bucketStore) openJournal(key string) (*transcript.Journal, error) {
	text, err := b.gather(key)
	if err != nil {
		return nil, err
	}
	file, err := b.scratch(copyOf(bytes.NewReader(text)))
	if err != nil {
		return nil, err
	}
	return transcript.OpenPublished(b.locate(key), file, func(offset int64, part io.ReadSeeker) error {
		err := b.bucket.Create(b.partsOf(key).join(partName(offset)).key, part)
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s: %w", b.locate(key), ErrSuperseded)
		}
		return err
	})
}

func (b bucketStore) readJournal(key string) (io.ReadCloser, error) {
	text, err := b.gather(key)
	if err == nil && len(text) == 0 {
		err = &fs.PathError{Op: "open", Path: b.locate(key), Err: fs.ErrNotExist}
	}
	return io.NopCloser(bytes.NewReader(text)), err
}

func (b bucketStore) beginJournal(key string, write func(io.Writer) error) error {
	return b.partsOf(key).join(partName(0)).create(write)
}

// sealJournal stores the parts as one file, which takes fewer requests to read.
func (b bucketStore) sealJournal(key string) error {
	if sealed, err := b.has(key); sealed || err != nil {
		return err
	}
	text, err := extend(nil, b.partsOf(key))
	if err != nil || len(text) == 0 {
		return err
	}
	return unless(fs.ErrExist, b.bucket.Create(key, bytes.NewReader(text)))
}

// gather gives the journal's lines, which are none if it has not begun.
func (b bucketStore) gather(key string) ([]byte, error) {
	text, sealed, err := readLines(address{b, key})
	if err != nil {
		return nil, err
	}
	if sealed {
		// A worker may die between sealing a journal and saving its ticket, and the next may add to it.
		if grown, err := b.partsOf(key).join(partName(int64(len(text)))).exists(); !grown {
			return text, err
		}
	}
	return extend(text, b.partsOf(key))
}

// extend adds the parts that follow text.
func extend(text []byte, dir address) ([]byte, error) {
	names, err := list(dir)
	if err != nil {
		return nil, err
	}
	first, _ := slices.BinarySearch(names, partName(int64(len(text))))
	parts, err := readEach(dir, names[first:], readLines)
	if err != nil {
		return nil, err
	}
	for i, part := range parts {
		if name, next := names[first+i], partName(int64(len(text))); name != next {
			return nil, damaged(dir.String(), fmt.Errorf("its part %s comes where %s should", name, next))
		}
		text = append(text, part...)
	}
	return text, nil
}

// readLines refuses what a journal's reader would drop as torn: no crash tears an upload.
func readLines(path address) ([]byte, bool, error) {
	text, found, err := readBytes(path)
	if found && (!bytes.HasSuffix(text, []byte("\n")) || bytes.IndexByte(text, 0) >= 0) {
		return nil, false, damaged(path.String(), errors.New("it has a torn line"))
	}
	return text, found, err
}
