package inventory

import (
	"context"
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
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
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

	ctx      context.Context
	dir      store.Path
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

func (v *Inventory) workDir(experiment, key string) store.Path {
	return v.access.Root.Join("experiments", experiment, "work", key)
}

func (v *Inventory) workAt(experiment, key string) *Work {
	dir := v.workDir(experiment, key)
	if v.works[dir.Key()] == nil {
		v.works[dir.Key()] = &Work{ctx: v.ctx, dir: dir}
		v.Works = append(v.Works, v.works[dir.Key()])
	}
	return v.works[dir.Key()]
}

// add notes a file, given the elements of its path below the trial's folder.
func (w *Work) add(names []string, file bucket.Object) {
	name, isPart := strings.CutSuffix(strings.Clone(names[0]), store.PartsSuffix)
	switch {
	case name == store.FreedFile:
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
func (v *Inventory) readResults(ctx context.Context) error {
	var adding sync.Mutex
	return parallel.Each(ctx, v.results, func(key string) error {
		record, _, err := store.Read[notebook.Record](ctx, v.access.Root.Join(key))
		names := strings.Split(key, "/")
		e := v.opened[names[1]]
		if err != nil || record.Score == nil || e == nil || e.Plan.Gradings[record.Task] != record.Grading {
			return err
		}
		adding.Lock()
		defer adding.Unlock()
		work := v.workAt(e.Name(), strings.TrimSuffix(names[3], store.ResultSuffix(record.Grading)))
		work.ID = experiments.TrialID{Experiment: e.Name(), Task: record.Task, Arm: record.Arm, Attempt: record.Attempt}
		work.Scored = record.Ended
		return nil
	})
}

// markAwaited finds the scored trials that have forks still to be scored.
func (v *Inventory) markAwaited() error {
	scored := map[experiments.TrialID]bool{}
	for _, work := range v.Works {
		scored[work.ID] = !work.Scored.IsZero()
	}
	for _, e := range v.opened {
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
				if err := v.await(e, id); err != nil {
					return fmt.Errorf("finding what %s is forked from: %w", id, err)
				}
			}
		}
	}
	return nil
}

func (v *Inventory) await(e *notebook.Experiment, fork experiments.TrialID) error {
	fork.Arm = e.Plan.Experiment.Control
	source, err := e.Slot(fork)
	if e.Plan.Experiment.Branch != nil {
		source, err = e.Original()
	}
	if err != nil {
		return err
	}
	if work := v.works[v.workDir(source.ID.Experiment, source.Key).Key()]; work != nil {
		work.Awaited = true
	}
	return nil
}

// Snapshots reads every snapshot that a trial's tickets and journals name.
func (v *Inventory) Snapshots(work *Work) (ids []filetree.ID, err error) {
	for _, name := range work.tickets {
		ticket, _, err := store.Read[notebook.Ticket](v.ctx, work.dir.Join(name))
		if err != nil {
			return nil, err
		}
		ids = append(ids, filetree.IDsIn(ticket)...)
	}
	for _, journal := range work.journals {
		err := work.dir.Join(journal.name).ReadJournal(v.ctx, func(source transcript.Source) error {
			named, err := source.Snapshots()
			ids = append(ids, named...)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// MarkFreed records permanently that the trial's snapshots may be gone.
func (w *Work) MarkFreed() error {
	return store.Ignore(fs.ErrExist, w.dir.Join(store.FreedFile).Create(w.ctx, func(io.Writer) error { return nil }))
}
