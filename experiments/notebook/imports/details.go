package imports

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Detail is what is known of one ticket, beyond its trial's row.
type Detail struct {
	Transcript *transcript.Transcript `json:"transcript"` // nil if the source has none
	Graded     *notebook.Ticket       `json:"graded"`     // nil until its checks have run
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

// writeArchive writes the added trials' details as a zip archive, with a member named by each trial's id.
func (m *merger) writeArchive(w io.Writer) error {
	archive := zip.NewWriter(w)
	for i := range m.added {
		if text := m.details[m.added[i].ID]; text != nil {
			member, err := archive.Create(m.added[i].ID)
			if err == nil {
				_, err = io.Copy(member, io.NewSectionReader(text, 0, text.Size()))
			}
			if err != nil {
				return err
			}
		}
	}
	return archive.Close()
}

// Archive gives the tickets of an imported experiment's trials.
type Archive struct {
	batches []*zip.ReadCloser
	members map[string]*zip.File
}

// WithArchive calls use with an experiment's archive. That of an experiment that nightlab ran is empty.
func WithArchive(experiment *notebook.Experiment, use func(*Archive) error) error {
	return withArchive(experiment.Lab, experiment.Name(), use)
}

// Tickets gives the tickets of a trial that Lab.FindImported found.
func Tickets(lab *notebook.Lab, id string) (tickets []Detail, err error) {
	name, _, _ := strings.Cut(id, "/")
	err = withArchive(lab, name, func(archive *Archive) error {
		tickets, err = archive.Tickets(id)
		return err
	})
	return tickets, err
}

func withArchive(lab *notebook.Lab, name string, use func(*Archive) error) error {
	paths, err := lab.DetailArchives(name)
	archive := &Archive{members: map[string]*zip.File{}}
	for i := 0; err == nil && i < len(paths); i++ {
		err = archive.add(lab.Context(), paths[i])
	}
	if err == nil {
		err = use(archive)
	}
	for _, batch := range archive.batches {
		err = errors.Join(err, batch.Close())
	}
	return err
}

// add opens a batch's details, if it has any.
func (a *Archive) add(ctx context.Context, details store.Path) error {
	path, err := details.OnDisk(ctx)
	if err != nil {
		return store.Ignore(fs.ErrNotExist, err)
	}
	batch, err := zip.OpenReader(path)
	if err != nil {
		return store.Damaged(details.String(), err)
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
		return nil, store.Damaged("the imported transcript of "+id, err)
	}
	for i, ticket := range tickets {
		if ticket.Transcript != nil {
			tickets[i].Transcript = ticket.Transcript.Recounted()
		}
	}
	return tickets, nil
}

// ExportedFile is the name of the file that holds an Exported.
const ExportedFile = "trial.json"

// Exported is the record in a trial's folder of an export.
type Exported struct {
	Format  int              `json:"nightlab_trial"`
	Suite   string           `json:"suite,omitempty"`
	Control bool             `json:"is_control,omitempty"`
	Trial   notebook.Trial   `json:"trial"`
	Tickets []ExportedTicket `json:"tickets"`
}

// ExportedTicket names the files beside the record that belong to a ticket.
type ExportedTicket struct {
	Trajectory string           `json:"trajectory,omitempty"`
	Patch      string           `json:"patch,omitempty"`
	Graded     *notebook.Ticket `json:"graded,omitempty"`
	Credit     string           `json:"credit,omitempty"`
}
