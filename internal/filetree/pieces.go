package filetree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/nightlab-dev/nightlab/internal/secrets"
)

// A snapshot keeps a large file in pieces, so that a change stores only the
// pieces that it touched. Files are cut at fixed offsets, which appending and
// writing in place both leave alone. Blocks of zeros are left out.
//
// The pieces are listed as a folder's files are, each named by its offset. The
// list depends only on the file's bytes, so its hash tells whether they changed.
// Changing one of these sizes would make every large file seem changed.
const (
	maxWholeFile = 1 << 20
	maxPiece     = 256 << 10
	blockSize    = 4 << 10
)

var zeroBlock [blockSize]byte

func pieceName(offset int64) string { return fmt.Sprintf("%015d", offset) }

// keepBytes gives the ref of some bytes, and may store them.
type keepBytes func(data []byte) (ref string, err error)

func hashOnly(data []byte) (string, error) { return hashOf(data), nil }

// cut passes each piece of a file's first size bytes to keep, and then their
// list, whose ref it returns. A file of zeros has no pieces, and the empty ref.
func cut(file *os.File, size int64, keep keepBytes) (string, error) {
	var pieces []Entry
	masked, buffer := secrets.ReaderAt(file), make([]byte, maxPiece)
	for start := skipHoles(file, 0, size); start < size; start = skipHoles(file, start+maxPiece, size) {
		n, err := masked.ReadAt(buffer[:min(maxPiece, size-start)], start)
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		for _, run := range runsOfData(buffer[:n]) {
			ref, err := keep(buffer[run.from:run.to])
			if err != nil {
				return "", err
			}
			pieces = append(pieces, Entry{Name: pieceName(start + int64(run.from)), Kind: File, Size: int64(run.to - run.from), Ref: ref})
		}
	}
	if len(pieces) == 0 {
		return "", nil
	}
	return keep(encode(pieces))
}

// skipHoles gives the first multiple of maxPiece, from offset on, where a piece may begin. It gives size if there is none.
func skipHoles(file *os.File, offset, size int64) int64 {
	data, err := file.Seek(offset, unix.SEEK_DATA)
	switch {
	case errors.Is(err, unix.ENXIO):
		return size
	case err != nil: // this file system cannot say, so the holes are read
		return offset
	}
	return data - data%maxPiece
}

type span struct{ from, to int }

// runsOfData finds the stretches between blocks of zeros.
func runsOfData(data []byte) (runs []span) {
	for from := 0; from < len(data); from += blockSize {
		to := min(from+blockSize, len(data))
		switch {
		case bytes.Equal(data[from:to], zeroBlock[:to-from]):
		case len(runs) > 0 && runs[len(runs)-1].to == from:
			runs[len(runs)-1].to = to
		default:
			runs = append(runs, span{from, to})
		}
	}
	return runs
}

// eachPiece visits the objects that hold a file's bytes. A whole file is its own only piece.
func (s *Store) eachPiece(file Entry, visit func(offset int64, piece Entry) error) error {
	if !file.InPieces {
		return visit(0, file)
	}
	pieces, err := s.List(file.listing())
	if err != nil {
		return err
	}
	for _, piece := range pieces {
		offset, err := strconv.ParseInt(piece.Name, 10, 64)
		if err != nil || offset < 0 || offset > file.Size-piece.Size {
			return fmt.Errorf("stored object %s does not list the pieces of %q", file.Ref, file.Name)
		}
		if err := visit(offset, piece); err != nil {
			return err
		}
	}
	return nil
}

// joinPieces reads a file that is in pieces.
func (s *Store) joinPieces(file Entry) ([]byte, error) {
	if file.Size > MaxFileSize {
		return nil, fmt.Errorf("%w: %q is over %d GiB with its holes", ErrLimit, file.Name, MaxFileSize>>30)
	}
	if err := s.Fetch(file.listing()); err != nil {
		return nil, err
	}
	content := make([]byte, file.Size)
	return content, s.eachPiece(file, func(offset int64, piece Entry) error {
		data, err := s.read(piece.Ref)
		copy(content[offset:], data)
		return err
	})
}

// hasFile looks for every piece, since a writer that was killed may have left the list without them.
func (s *Store) hasFile(file Entry) bool {
	if file.Ref != "" && !s.has(file.Ref) {
		return false
	}
	pieces, err := s.List(file.listing())
	return err == nil && !slices.ContainsFunc(pieces, func(piece Entry) bool { return !s.has(piece.Ref) })
}

// asPieces describes a stored file as it would be in pieces, and stores nothing.
func (s *Store) asPieces(file Entry) (_ Entry, err error) {
	if file.InPieces {
		return file, nil
	}
	object, err := s.open(file.Ref)
	if err != nil {
		return file, err
	}
	file.InPieces = true
	file.Ref, err = cut(object, file.Size, hashOnly)
	return file, errors.Join(err, object.Close())
}
