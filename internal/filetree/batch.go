package filetree

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/parallel"
	"github.com/nightlab-dev/nightlab/internal/process"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

const (
	// Past this many objects, syncing the file system beats syncing each.
	manyObjects = 128
	maxBuffered = 1 << 20
)

// Batch collects new objects, so that they share the cost of a sync.
type Batch struct {
	store  *Store
	staged map[string]string // temporary files, by ref
}

// Write calls build, and returns its result once all that it added is durable.
// A shared store has by then uploaded the folder that build returned.
func (s *Store) Write(build func(*Batch) (ID, error)) (ID, error) {
	return s.write(s.remoteContext(), build)
}

func (s *Store) write(ctx context.Context, build func(*Batch) (ID, error)) (ID, error) {
	b := s.newBatch()
	id, err := build(b)
	if err == nil {
		err = b.commit()
	}
	if err == nil {
		err = s.publish(ctx, id)
	}
	if err != nil {
		return "", errors.Join(err, b.discard())
	}
	return id, nil
}

func (s *Store) newBatch() *Batch { return &Batch{store: s, staged: map[string]string{}} }

// discard removes what was staged and not committed.
func (b *Batch) discard() (err error) {
	for _, temp := range b.staged {
		err = errors.Join(err, os.Remove(temp))
	}
	return err
}

// Folder adds a folder that holds entries, which it sorts.
func (b *Batch) Folder(entries []Entry) (ID, error) {
	if len(entries) == 0 {
		return "", nil
	}
	ref, err := b.addBytes(encode(entries))
	return ID(ref), err
}

func (b *Batch) has(ref string) bool { return b.staged[ref] != "" || b.store.has(ref) }

func (b *Batch) addBytes(data []byte) (string, error) {
	if ref := hashOf(data); b.has(ref) {
		return ref, nil
	}
	ref, _, err := b.stage(bytes.NewReader(data))
	return ref, err
}

// add stores up to limit bytes of r, with secrets masked, and says how many there were.
func (b *Batch) add(r io.Reader, limit int64) (ref string, size int64, err error) {
	if limit <= maxBuffered {
		data := make([]byte, limit)
		n, err := io.ReadFull(r, data)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return "", 0, err
		}
		ref, err = b.addBytes(secrets.Mask(data[:n]))
		return ref, int64(n), err
	}
	if file, ok := r.(io.ReaderAt); ok {
		if ref, size, err = hashCopy(io.Discard, io.NewSectionReader(secrets.ReaderAt(file), 0, limit)); err != nil || b.has(ref) {
			return ref, size, err
		}
	}
	return b.stage(secrets.Reader(io.LimitReader(r, limit)))
}

func (b *Batch) stage(r io.Reader) (string, int64, error) {
	temp, ref, size, err := b.store.writeTemp(r)
	if err != nil {
		return "", 0, err
	}
	if b.has(ref) {
		return ref, size, os.Remove(temp)
	}
	b.staged[ref] = temp
	return ref, size, nil
}

func (s *Store) writeTemp(r io.Reader) (temp, ref string, size int64, err error) {
	temp = s.tmp + "/" + process.ScratchPrefix() + rand.Text()
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return "", "", 0, err
	}
	ref, size, err = hashCopy(file, r)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", "", 0, errors.Join(err, os.Remove(temp))
	}
	return temp, ref, size, nil
}

func hashCopy(w io.Writer, r io.Reader) (string, int64, error) {
	hash := sha256.New()
	size, err := io.Copy(io.MultiWriter(w, hash), r)
	return hex.EncodeToString(hash.Sum(nil)), size, err
}

// commit renames objects into place only once their bytes are on disk. It syncs the folder even if it
// added nothing, since the batch may rely on objects that a killed writer renamed but never synced.
func (b *Batch) commit() error {
	if err := b.syncStaged(); err != nil {
		return err
	}
	for ref, temp := range b.staged {
		if err := os.Rename(temp, b.store.path(ref)); err != nil {
			return err
		}
		delete(b.staged, ref)
	}
	return syncPath(b.store.objects)
}

func (b *Batch) syncStaged() error {
	if len(b.staged) > manyObjects {
		return SyncAll(b.store.tmp)
	}
	// Syncs that overlap share one commit of the file system's journal.
	return parallel.Each(context.Background(), slices.Collect(maps.Values(b.staged)), syncPath)
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
