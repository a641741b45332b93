package secrets

import (
	"bytes"
	"io"
)

// A mask is as long as its secret, so sizes and offsets in files hold. It is letters only, so no syntax breaks.
const (
	maskStart  = "REDACTED"
	maskFiller = 'x'
)

// Mask overwrites every secret in data, and returns data.
func Mask(data []byte) []byte {
	for _, s := range all() {
		for rest := data; ; {
			at := bytes.Index(rest, s.text)
			if at < 0 {
				break
			}
			overwrite(rest[at+s.start : at+s.end])
			rest = rest[at+len(s.text):]
		}
	}
	return data
}

// MaskText is Mask for a string.
func MaskText(text string) string { return string(Mask([]byte(text))) }

// MaskCut masks the two ends of a text whose middle was cut out, and any part of a secret that the cut has left.
func MaskCut(head, tail []byte) {
	const shortestPart = 8 // fewer bytes tell little, and may match by chance
	if n := partialSecretLength(Mask(head)); n >= shortestPart {
		overwrite(head[len(head)-n:])
	}
	Mask(tail)
	for _, s := range all() {
		for part := s.text; len(part) >= shortestPart; part = part[1:] {
			if bytes.HasPrefix(tail, part) {
				overwrite(tail[:len(part)])
			}
		}
	}
}

func overwrite(data []byte) {
	for i := copy(data, maskStart); i < len(data); i++ {
		data[i] = maskFiller
	}
}

// partialSecretLength counts the bytes at the end of data that may be the start of a secret.
func partialSecretLength(data []byte) (longest int) {
	for _, s := range all() {
		for n := min(len(s.text)-1, len(data)); n > longest; n-- {
			if bytes.HasSuffix(data, s.text[:n]) {
				longest = n
			}
		}
	}
	return longest
}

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
			r.ready -= partialSecretLength(r.held.Bytes())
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
