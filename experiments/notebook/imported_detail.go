package notebook

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Detail is what is known of one ticket, beyond its trial's row.
type Detail struct {
	Transcript *transcript.Transcript `json:"transcript"` // nil if the source has none
	Graded     *Ticket                `json:"graded"`     // nil until its checks have run
	Diff       string                 `json:"diff"`
	Freed      bool                   `json:"freed,omitempty"`  // gc freed the snapshots, so there is no diff
	Credit     string                 `json:"credit,omitempty"` // how an imported source's checks earned the score
}

// Spool keeps the details of entries on disk until they are imported, so that memory holds one trial's at a time.
type Spool struct {
	file *os.File
	size int64
}

// NewSpool makes a spool that leaves no file behind.
func NewSpool() (*Spool, error) {
	file, err := os.CreateTemp("", "nightlab-import-")
	if err != nil {
		return nil, err
	}
	return &Spool{file: file}, os.Remove(file.Name())
}

// Add gives the value for Entry.Details.
func (s *Spool) Add(tickets []Detail) (*io.SectionReader, error) {
	text, err := json.Marshal(tickets)
	if err != nil {
		return nil, err
	}
	written, err := s.file.Write(text)
	section := io.NewSectionReader(s.file, s.size, int64(written))
	s.size += int64(written)
	return section, err
}

// Close frees the spool's disk space.
func (s *Spool) Close() error { return s.file.Close() }

func (l *Lab) detailsPath(name string, batch int) address {
	return l.experimentDir(name).join(fmt.Sprintf("imported-%d.zip", batch))
}

// writeDetails stores a batch's details as one archive, with a member named by each trial's id.
func writeDetails(path address, trials []Trial, details map[string]*io.SectionReader) error {
	// An archive that is there already was left by a crash before its batch was written.
	if err := path.remove(); err != nil || len(details) == 0 {
		return err
	}
	return path.create(func(w io.Writer) error {
		archive := zip.NewWriter(w)
		for i := range trials {
			if text := details[trials[i].ID]; text != nil {
				member, err := archive.Create(trials[i].ID)
				if err == nil {
					_, err = io.Copy(member, io.NewSectionReader(text, 0, text.Size()))
				}
				if err != nil {
					return err
				}
			}
		}
		return archive.Close()
	})
}

// Archive gives the tickets of an imported experiment's trials.
type Archive struct {
	batches []*zip.ReadCloser
	members map[string]*zip.File
}

// WithArchive lends use what was imported beside the experiment's rows. For one that nightlab ran it is empty.
func (e *Experiment) WithArchive(use func(*Archive) error) error {
	archive, err := e.Lab.openArchive(e.Name())
	if err != nil {
		return err
	}
	return errors.Join(use(archive), archive.Close())
}

func (l *Lab) openArchive(name string) (*Archive, error) {
	a := &Archive{members: map[string]*zip.File{}}
	for number := 1; ; number++ {
		stored, err := l.batchPath(name, number).exists()
		if stored {
			err = a.add(l.detailsPath(name, number))
		}
		if err != nil {
			return nil, errors.Join(err, a.Close())
		}
		if !stored {
			return a, nil
		}
	}
}

// add takes in a batch's details, if it has any.
func (a *Archive) add(details address) error {
	path, err := details.onDisk()
	if err != nil {
		return unless(fs.ErrNotExist, err)
	}
	batch, err := zip.OpenReader(path)
	if err != nil {
		return damaged(details.String(), err)
	}
	a.batches = append(a.batches, batch)
	for _, member := range batch.File {
		a.members[member.Name] = member
	}
	return nil
}

// Empty reports whether every trial came as a row alone.
func (a *Archive) Empty() bool { return len(a.members) == 0 }

// Tickets is empty for a trial that came as a row alone.
func (a *Archive) Tickets(id string) ([]Detail, error) {
	tickets := []Detail{}
	if a.members[id] == nil {
		return tickets, nil
	}
	member, err := a.members[id].Open()
	if err == nil {
		err = errors.Join(json.NewDecoder(member).Decode(&tickets), member.Close())
	}
	if err != nil {
		return nil, damaged("the imported transcript of "+id, err)
	}
	for i, ticket := range tickets {
		if ticket.Transcript != nil {
			tickets[i].Transcript = ticket.Transcript.Recounted()
		}
	}
	return tickets, nil
}

// Close closes the archive's files.
func (a *Archive) Close() (err error) {
	for _, batch := range a.batches {
		err = errors.Join(err, batch.Close())
	}
	return err
}
