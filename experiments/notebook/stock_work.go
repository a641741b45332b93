package notebook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// Work is what one trial has stored, under any plan.
type Work struct {
	ID      experiments.TrialID // set if it is scored
	Scored  time.Time           // zero unless it has a score that counts
	Awaited bool                // a fork of it has yet to be scored
	Freed   bool

	dir      address
	tickets  []string // names, of every grading
	journals []*storedJournal
}

type storedJournal struct {
	name    string
	whole   int64 // the size of its single file
	written time.Time
	parts   []storedPart
}

type storedPart struct{ offset, size int64 }

func (s *Stock) workAt(experiment, key string) *Work {
	dir := s.lab.experimentDir(experiment).join("work", key)
	if s.works[dir.key] == nil {
		s.works[dir.key] = &Work{dir: dir}
		s.Works = append(s.Works, s.works[dir.key])
	}
	return s.works[dir.key]
}

// add takes in the file with these names below the trial's folder.
func (w *Work) add(names []string, file bucket.Object) {
	name, isPart := strings.CutSuffix(strings.Clone(names[0]), ".parts")
	switch {
	case name == freedName:
		w.Freed = true
	case !strings.Contains(name, "ticket-"):
	case path.Ext(name) == ".json":
		w.tickets = append(w.tickets, name)
	case path.Ext(name) == ".jsonl":
		journal := w.journal(name)
		if !isPart {
			journal.whole, journal.written = file.Size, file.ModTime
		} else if offset, err := strconv.ParseInt(path.Base(file.Key), 10, 64); err == nil {
			journal.parts = append(journal.parts, storedPart{offset, file.Size})
		}
	}
}

func (w *Work) journal(name string) *storedJournal {
	if i := slices.IndexFunc(w.journals, func(j *storedJournal) bool { return j.name == name }); i >= 0 {
		return w.journals[i]
	}
	w.journals = append(w.journals, &storedJournal{name: name})
	return w.journals[len(w.journals)-1]
}

// readResults reads the files themselves: the index would hide one that is damaged.
func (s *Stock) readResults(ctx context.Context) error {
	var adding sync.Mutex
	return parallel.Each(ctx, s.results, func(key string) error {
		record, _, err := read[Record](s.lab.at(key))
		names := strings.Split(key, "/")
		e := s.opened[names[1]]
		if err != nil || record.Score == nil || e == nil || !e.counts(record.Task, record.Grading) {
			return err
		}
		adding.Lock()
		defer adding.Unlock()
		work := s.workAt(e.Name(), strings.TrimSuffix(names[3], resultEnding(record.Grading)))
		work.ID = experiments.TrialID{Experiment: e.Name(), Task: record.Task, Arm: record.Arm, Attempt: record.Attempt}
		work.Scored = record.Ended
		return nil
	})
}

// markAwaited finds the scored trials from which others have yet to go on.
func (s *Stock) markAwaited() error {
	scored := map[experiments.TrialID]bool{}
	for _, work := range s.Works {
		scored[work.ID] = !work.Scored.IsZero()
	}
	for _, e := range s.opened {
		planned := e.Plan.Experiment
		for _, arm := range planned.Arms {
			if forked, _ := planned.Forks(arm.Name); !forked && planned.Branch == nil {
				continue
			}
			for _, block := range planned.Blocks() {
				id := experiments.TrialID{Experiment: e.Name(), Task: block.Task, Arm: arm.Name, Attempt: block.Attempt}
				if scored[id] {
					continue
				}
				if err := s.await(e, id); err != nil {
					return fmt.Errorf("finding what %s is forked from: %w", id, err)
				}
			}
		}
	}
	return nil
}

func (s *Stock) await(e *Experiment, fork experiments.TrialID) error {
	fork.Arm = e.Plan.Experiment.Control
	source, err := e.Slot(fork)
	if e.Plan.Experiment.Branch != nil {
		source, err = e.Original()
	}
	if err != nil {
		return err
	}
	if work := s.works[source.workDir().key]; work != nil {
		work.Awaited = true
	}
	return nil
}

// Snapshots reads every snapshot that a trial's tickets and journals name.
func (s *Stock) Snapshots(work *Work) (ids []filetree.ID, err error) {
	for _, name := range work.tickets {
		ticket, _, err := read[Ticket](work.dir.join(name))
		if err != nil {
			return nil, err
		}
		ids = append(ids, filetree.IDsIn(ticket)...)
	}
	for _, journal := range work.journals {
		path := work.dir.join(journal.name)
		lines, err := s.lab.journals.readJournal(path.key)
		if err != nil {
			return nil, err
		}
		named, err := transcript.Source{Name: path.String(), Reader: lines}.Snapshots()
		if err := errors.Join(err, lines.Close()); err != nil {
			return nil, err
		}
		ids = append(ids, named...)
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// MarkFreed records for good that the trial's snapshots may be gone.
func (w *Work) MarkFreed() error {
	return unless(fs.ErrExist, w.dir.join(freedName).create(func(io.Writer) error { return nil }))
}
