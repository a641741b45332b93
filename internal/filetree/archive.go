package filetree

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"

	"github.com/restic/chunker"
)

// These decide where files are cut, so after changing either, every archive is stored again.
const (
	piecePolynomial = chunker.Pol(0x3DA3358B4DC173)
	pieceBits       = 21 // pieces of 2.5 MiB on average, and at most chunker.MaxSize
)

// ImportArchive stores a tar archive of few but large files, such as a Docker
// image. Each file becomes a folder of pieces that are cut by content, so archives
// share what they have in common. Only names, bytes and symbolic links are kept.
func (s *Store) ImportArchive(r io.Reader) (ID, error) {
	return s.Write(func(b *Batch) (ID, error) {
		var members []Entry
		archive, cutter := tar.NewReader(r), newCutter()
		for {
			header, err := archive.Next()
			if errors.Is(err, io.EOF) {
				return b.Folder(members)
			}
			if err != nil {
				return "", err
			}
			switch name := url.PathEscape(header.Name); header.Typeflag {
			case tar.TypeDir:
			case tar.TypeSymlink:
				members = append(members, Entry{Name: name, Kind: Link, Ref: header.Linkname})
			case tar.TypeReg:
				pieces, err := cutter.store(b, archive, header.Size)
				if err != nil {
					return "", err
				}
				members = append(members, Root(name, pieces))
			default:
				return "", fmt.Errorf("%q in the archive is not a file, a folder or a symbolic link", header.Name)
			}
		}
	})
}

// cutter keeps its buffers from one file to the next.
type cutter struct {
	chunker *chunker.Chunker
	buffer  []byte
}

func newCutter() cutter {
	return cutter{chunker.New(nil, piecePolynomial), make([]byte, chunker.MaxSize)}
}

func (c cutter) store(b *Batch, r io.Reader, size int64) (ID, error) {
	c.chunker.Reset(truncationReader{r}, piecePolynomial)
	c.chunker.SetAverageBits(pieceBits)
	var pieces []Entry
	for offset := int64(0); offset < size; {
		chunk, err := c.chunker.Next(c.buffer)
		if err != nil {
			return "", err
		}
		piece := Entry{Name: pieceName(offset), Kind: File, Size: int64(len(chunk.Data))}
		if piece.Ref, err = b.addBytes(chunk.Data); err != nil {
			return "", err
		}
		pieces, offset = append(pieces, normalised(piece)), offset+piece.Size
	}
	return b.Folder(pieces)
}

// truncationReader replaces io.ErrUnexpectedEOF, after which the chunker would loop for ever.
type truncationReader struct{ io.Reader }

func (t truncationReader) Read(p []byte) (int, error) {
	n, err := t.Reader.Read(p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the archive ends in the middle of a file")
	}
	return n, err
}

// WriteArchive writes the archive that ImportArchive stored as id.
func (s *Store) WriteArchive(id ID, w io.Writer) error {
	if err := s.Fetch(id); err != nil {
		return err
	}
	members, err := s.List(id)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	for _, member := range members {
		if err := s.writeMember(archive, member); err != nil {
			return err
		}
	}
	return archive.Close()
}

func (s *Store) writeMember(archive *tar.Writer, member Entry) error {
	name, err := url.PathUnescape(member.Name)
	if err != nil {
		return err
	}
	header := tar.Header{Name: name, Mode: 0o644, Typeflag: tar.TypeReg}
	if member.Kind == Link {
		header.Typeflag, header.Linkname = tar.TypeSymlink, member.Ref
	}
	pieces, err := s.List(member.ID())
	if err != nil {
		return err
	}
	for _, piece := range pieces {
		header.Size += piece.Size
	}
	if err := archive.WriteHeader(&header); err != nil {
		return err
	}
	for _, piece := range pieces {
		content, err := s.Content(piece)
		if err != nil {
			return err
		}
		if _, err := archive.Write(content); err != nil {
			return err
		}
	}
	return nil
}

// Tar packs a folder of at most limit bytes. Its entries have no owner and no time.
func (s *Store) Tar(id ID, limit int64) ([]byte, error) {
	if err := s.Fetch(id); err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	err := s.Walk(id, func(name string, e Entry) (_ bool, err error) {
		header := tar.Header{Name: name, Mode: int64(e.Perm), Typeflag: tar.TypeDir}
		var content []byte
		switch {
		case int64(packed.Len())+e.Size > limit:
			return false, fmt.Errorf("the folder holds more than %d MiB", limit>>20)
		case e.Kind == Link:
			header.Typeflag, header.Linkname = tar.TypeSymlink, e.Ref
		case e.Kind == File:
			header.Typeflag, header.Size = tar.TypeReg, e.Size
			if content, err = s.Content(e); err != nil {
				return false, err
			}
		}
		if err = w.WriteHeader(&header); err == nil {
			_, err = w.Write(content)
		}
		return true, err
	})
	if err == nil {
		err = w.Close()
	}
	return packed.Bytes(), err
}
