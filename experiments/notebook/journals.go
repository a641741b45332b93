package notebook

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// journals keeps the files that grow, which a folder can append to and a bucket cannot.
type journals interface {
	openJournal(key string) (*transcript.Journal, error)
	// readJournal gives fs.ErrNotExist for one that has not begun.
	readJournal(key string) (io.ReadCloser, error)
	// beginJournal gives fs.ErrExist for one that has.
	beginJournal(key string, write func(io.Writer) error) error
	// sealJournal is told that no more is to come.
	sealJournal(key string) error
}

func (f folderStore) openJournal(key string) (*transcript.Journal, error) {
	if err := os.MkdirAll(filepath.Dir(f.locate(key)), folderMode); err != nil {
		return nil, err
	}
	return transcript.OpenJournal(f.locate(key))
}

func (f folderStore) readJournal(key string) (io.ReadCloser, error) { return f.open(key) }

func (f folderStore) beginJournal(key string, write func(io.Writer) error) error {
	return f.create(key, write)
}

func (folderStore) sealJournal(string) error { return nil }

func (s *Slot) journalPath(ticket int) address {
	return s.workDir().join(fmt.Sprintf("ticket-%d.jsonl", ticket))
}

func (s *Slot) journals() journals { return s.experiment.Lab.journals }

// OpenJournal opens a ticket's journal for appending. In a bucket, of all who
// have it open the first to publish goes on, and the others get ErrSuperseded.
func (s *Slot) OpenJournal(ticket int) (*transcript.Journal, error) {
	return s.journals().openJournal(s.journalPath(ticket).key)
}

// withJournal lends use a ticket's journal as it now stands.
func (s *Slot) withJournal(ticket int, use func(transcript.Source) error) error {
	path := s.journalPath(ticket)
	lines, err := s.journals().readJournal(path.key)
	if err != nil {
		return err
	}
	return errors.Join(use(transcript.Source{Name: path.String(), Reader: lines}), lines.Close())
}

// Transcript reads a ticket's journal.
func (s *Slot) Transcript(ticket int) (t *transcript.Transcript, err error) {
	err = s.withJournal(ticket, func(source transcript.Source) error {
		t, err = source.Transcript()
		return err
	})
	return t, err
}

// Points gives the point after each whole turn of a graded ticket.
func (s *Slot) Points(ticket int) (points []transcript.Point, err error) {
	graded, _, err := read[Ticket](s.tickets().path(ticket))
	if err != nil {
		return nil, err
	}
	err = s.withJournal(ticket, func(source transcript.Source) error {
		points, err = source.Points(graded.Before)
		return err
	})
	return points, err
}

// Inherit begins a ticket's journal as a copy of source's, whole or not at all.
// A journal that has begun stays as it is.
func (s *Slot) Inherit(ticket int, source *Slot, shared transcript.Shared) error {
	return unless(fs.ErrExist, s.journals().beginJournal(s.journalPath(ticket).key, func(w io.Writer) error {
		return source.withJournal(ticket, func(original transcript.Source) error { return original.Inherit(w, shared) })
	}))
}
