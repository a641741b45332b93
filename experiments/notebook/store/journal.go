package store

import (
	"bytes"
	"context"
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

// OpenJournal opens the journal at p for appending. In a bucket, writing fails once ctx has ended.
func (p Path) OpenJournal(ctx context.Context) (*transcript.Journal, error) {
	return p.backend.openJournal(ctx, p.key)
}

// ReadJournal calls use with the journal at p. If that has not begun, the error is fs.ErrNotExist.
func (p Path) ReadJournal(ctx context.Context, use func(transcript.Source) error) error {
	lines, err := p.backend.readJournal(ctx, p.key)
	if err != nil {
		return err
	}
	return errors.Join(use(transcript.Source{Name: p.String(), Reader: lines}), lines.Close())
}

// BeginJournal starts the journal at p with what write produces. If it has begun, the error is fs.ErrExist.
func (p Path) BeginJournal(ctx context.Context, write func(io.Writer) error) error {
	return p.backend.beginJournal(ctx, p.key, write)
}

// SealJournal says that the journal at p is complete.
func (p Path) SealJournal(ctx context.Context) error { return p.backend.sealJournal(ctx, p.key) }

// PartsSuffix follows a journal's name in the name of the folder that holds its parts.
const PartsSuffix = ".parts"

// JournalPart is the part of the journal at p that starts at a byte offset.
func (p Path) JournalPart(offset int64) Path { return p.parts().Join(partName(offset)) }

func (p Path) parts() Path { return Path{p.backend, p.key + PartsSuffix} }

// partName is padded, so that a listing made while parts are added has no gap.
func partName(offset int64) string { return fmt.Sprintf("%012d", offset) }

func (b bucketStore) openJournal(ctx context.Context, key string) (*transcript.Journal, error) {
	text, err := b.journalText(ctx, key)
	if err != nil {
		return nil, err
	}
	file, err := b.tempFile(copyOf(bytes.NewReader(text)))
	if err != nil {
		return nil, err
	}
	return transcript.OpenPublished(b.locate(key), file, func(offset int64, part io.ReadSeeker) error {
		err := b.bucket.Create(ctx, Path{b, key}.JournalPart(offset).key, part)
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s: %w", b.locate(key), ErrSuperseded)
		}
		return err
	})
}

func (b bucketStore) readJournal(ctx context.Context, key string) (io.ReadCloser, error) {
	text, err := b.journalText(ctx, key)
	if err == nil && len(text) == 0 {
		err = &fs.PathError{Op: "open", Path: b.locate(key), Err: fs.ErrNotExist}
	}
	return io.NopCloser(bytes.NewReader(text)), err
}

func (b bucketStore) beginJournal(ctx context.Context, key string, write func(io.Writer) error) error {
	return Path{b, key}.JournalPart(0).Create(ctx, write)
}

// sealJournal stores the parts as one file, which takes fewer requests to read.
func (b bucketStore) sealJournal(ctx context.Context, key string) error {
	if sealed, err := b.has(ctx, key); sealed || err != nil {
		return err
	}
	text, err := appendParts(ctx, nil, Path{b, key}.parts())
	if err != nil || len(text) == 0 {
		return err
	}
	return Ignore(fs.ErrExist, b.bucket.Create(ctx, key, bytes.NewReader(text)))
}

// journalText gives the journal's lines, which are none if it has not begun.
func (b bucketStore) journalText(ctx context.Context, key string) ([]byte, error) {
	journal := Path{b, key}
	text, sealed, err := readLines(ctx, journal)
	if err != nil {
		return nil, err
	}
	if sealed {
		// A worker may die between sealing a journal and saving its ticket, and the next may add to it.
		if grown, err := journal.JournalPart(int64(len(text))).Exists(ctx); !grown {
			return text, err
		}
	}
	return appendParts(ctx, text, journal.parts())
}

// appendParts adds the parts that follow text.
func appendParts(ctx context.Context, text []byte, dir Path) ([]byte, error) {
	names, err := dir.List(ctx)
	if err != nil {
		return nil, err
	}
	first, _ := slices.BinarySearch(names, partName(int64(len(text))))
	parts, err := readEach(ctx, dir, names[first:], readLines)
	if err != nil {
		return nil, err
	}
	for i, part := range parts {
		if name, next := names[first+i], partName(int64(len(text))); name != next {
			return nil, Damaged(dir.String(), fmt.Errorf("its part %s comes where %s should", name, next))
		}
		text = append(text, part...)
	}
	return text, nil
}

// readLines fails on a torn line, which a journal's reader would skip. Uploads are atomic, so here one means damage.
func readLines(ctx context.Context, path Path) ([]byte, bool, error) {
	text, found, err := path.Bytes(ctx)
	if found && (!bytes.HasSuffix(text, []byte("\n")) || bytes.IndexByte(text, 0) >= 0) {
		return nil, false, Damaged(path.String(), errors.New("it has a torn line"))
	}
	return text, found, err
}
