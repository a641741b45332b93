package secrets

import (
	"bytes"
	"io"
)

// Reader masks a stream. It holds bytes back only while they may be the start of a secret.
func Reader(from io.Reader) io.Reader { return &reader{from: from} }

type reader struct {
	from  io.Reader
	held  bytes.Buffer
	ready int   // how many of the held bytes may be passed on
	err   error // what ended the stream
}

func (r *reader) Read(p []byte) (int, error) {
	for r.ready == 0 && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.from.Read(p)
		r.held.Write(p[:n])
		r.ready = len(Mask(r.held.Bytes()))
		if r.err == nil {
			r.ready -= unfinished(r.held.Bytes())
		}
	}
	if r.ready == 0 {
		return 0, r.err
	}
	n := copy(p, r.held.Next(min(len(p), r.ready)))
	r.ready -= n
	return n, nil
}

// ReaderAt masks a file that is read in parts. It is not safe for concurrent use.
func ReaderAt(from io.ReaderAt) io.ReaderAt { return &readerAt{from: from} }

type readerAt struct {
	from   io.ReaderAt
	buffer bytes.Buffer
}

// ReadAt also reads a margin on each side, to find a secret that lies across an edge.
func (r *readerAt) ReadAt(p []byte, offset int64) (int, error) {
	secrets := all()
	if len(secrets) == 0 {
		return r.from.ReadAt(p, offset)
	}
	margin := int64(len(secrets[0].text))
	before := min(margin, offset)
	r.buffer.Reset()
	if _, err := r.buffer.ReadFrom(io.NewSectionReader(r.from, offset-before, before+int64(len(p))+margin)); err != nil {
		return 0, err
	}
	return bytes.NewReader(Mask(r.buffer.Bytes())).ReadAt(p, before)
}
