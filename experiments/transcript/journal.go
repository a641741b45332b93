package transcript

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// syncInterval bounds how often replies wait for the disk.
const syncInterval = time.Second

// Journal is the append-only record of one ticket, in JSON Lines. It and its
// transcript belong to one goroutine; others use a Source, or Aside.
type Journal struct {
	*lines
	fold  fold
	aside string // the side conversation that it records, if any
}

// lines is the file that a journal shares with its asides.
type lines struct {
	mu     sync.Mutex
	name   string
	file   *os.File
	size   int64
	synced time.Time
	broken error   // once a write has failed, another would follow half a line
	unread []event // of asides, yet to reach the ticket's transcript

	publish   Publisher // nil if the file itself is the record
	published int64
}

// OpenJournal opens or creates a journal, dropping a torn last line.
func OpenJournal(path string) (*Journal, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	j, err := resume(&lines{name: path, file: file})
	if err == nil && j.size == 0 {
		err = syncFolder(filepath.Dir(path))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return j, nil
}

// resume reads the events so far, and leaves the file ready for the next.
func resume(l *lines) (j *Journal, err error) {
	j, l.synced = &Journal{lines: l}, time.Now()
	if l.size, err = j.fold.load(Source{l.name, io.NewSectionReader(l.file, 0, math.MaxInt64)}); err != nil {
		return nil, err
	}
	l.published = l.size
	j.fold.transcript.bill.abandon()
	j.fold.transcript.bill.abandonAsides()
	return j, l.file.Truncate(l.size)
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Transcript returns the conversation. It changes as the journal grows.
func (j *Journal) Transcript() *Transcript { return &j.fold.transcript }

// Close publishes what is left, and closes the file.
func (j *Journal) Close() error { return errors.Join(j.flush(), j.file.Close()) }

// Start stores what the model is told at the outset.
func (j *Journal) Start(system, prompt string) error {
	return j.append(event{Kind: kindStart, System: system, Prompt: prompt}, 0)
}

// Request notes that a request is about to be sent. It counts as lost unless
// Reply, Empty or Rejected comes next.
func (j *Journal) Request() error { return j.announce(event{Kind: kindRequest}, 0) }

// Rejected notes that the request was turned away before the model worked on it.
func (j *Journal) Rejected(cause string) error {
	return j.append(event{Kind: kindRejected, Cause: cause}, 0)
}

// Lost notes that the request gave no usable reply, though it may have been paid for.
func (j *Journal) Lost(cause string) error {
	return j.append(event{Kind: kindLost, Cause: cause}, 0)
}

// Unusable is Lost for a reply whose charge is known. That becomes part of Measures.Discarded.
func (j *Journal) Unusable(cause string, charge Charge) error {
	return j.append(event{Kind: kindLost, Cause: cause, Charge: charge}, 0)
}

// Empty stores a reply that held nothing. It is paid for, but is no turn.
func (j *Journal) Empty(charge Charge, took time.Duration) error {
	return j.announce(event{Kind: kindEmpty, Charge: charge}, took)
}

// Reply stores a turn.
func (j *Journal) Reply(turn Turn, took time.Duration) error {
	if err := j.announce(event{Kind: kindReply, Turn: turn}, took); err != nil {
		return err
	}
	return j.sync(syncInterval)
}

// BeginCall notes that the pending call is about to run.
func (j *Journal) BeginCall() error { return j.append(event{Kind: kindBegin}, 0) }

// FinishCall stores the result of the pending call.
func (j *Journal) FinishCall(result Result, took time.Duration) error {
	return j.append(event{Kind: kindResult, Result: result}, took)
}

// Deny stores what the model is told of a pending call that may not run, and the rule that fired, if one did.
func (j *Journal) Deny(result Result, fired []Firing) error {
	return j.append(event{Kind: kindDenied, Result: result, Fired: fired}, 0)
}

// Fire stores the rules that fired after the last turn. They share one line, so a crash keeps all or none.
func (j *Journal) Fire(fired []Firing) error {
	return j.append(event{Kind: kindFired, Fired: fired}, 0)
}

// Pass counts time that an outside agent spent on no call.
func (j *Journal) Pass(took time.Duration) error { return j.append(event{Kind: kindPassed}, took) }

// End stores the outcome. took is agent time that no earlier event has counted.
func (j *Journal) End(outcome Outcome, took time.Duration) error {
	return j.commit(event{Kind: kindEnd, Outcome: outcome}, took)
}

// Snapshot notes that the workspace at this point is stored as id.
func (j *Journal) Snapshot(id filetree.ID) error {
	return j.commit(event{Kind: kindSnapshot, Snapshot: id}, 0)
}

// Rewind takes the conversation back to the last snapshot and returns it, or
// to the start and returns "". What the dropped turns used becomes Measures.Discarded.
func (j *Journal) Rewind() (filetree.ID, error) {
	if err := j.commit(event{Kind: kindRewind}, 0); err != nil {
		return "", err
	}
	return j.fold.transcript.Snapshot, nil
}

// TurnsKept is how many turns a Rewind would keep.
func (j *Journal) TurnsKept() int {
	return len(lists.Filter(j.fold.kept[:j.fold.stored], func(e event) bool { return e.Kind == kindReply }))
}

func (j *Journal) commit(e event, took time.Duration) error {
	if err := j.announce(e, took); err != nil {
		return err
	}
	return j.sync(0)
}

// sync waits for the disk, if that was last done at least so long ago.
func (l *lines) sync(interval time.Duration) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken == nil && l.publish == nil && time.Since(l.synced) >= interval {
		l.broken, l.synced = l.file.Sync(), time.Now()
	}
	return l.broken
}

func (j *Journal) append(e event, took time.Duration) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.write(e, took)
}

// write needs the lock held.
func (j *Journal) write(e event, took time.Duration) error {
	if j.broken != nil {
		return j.broken
	}
	if err := j.fold.check(e); err != nil {
		return fmt.Errorf("%s: %w", j.name, err)
	}
	e.Elapsed, e.Aside = j.fold.transcript.Elapsed()+took, j.aside
	if j.size == 0 {
		e.Format = format
	}
	var line bytes.Buffer
	if err := e.write(&line); err != nil {
		return err
	}
	if _, j.broken = j.file.Write(line.Bytes()); j.broken != nil {
		return j.broken
	}
	j.size += int64(line.Len())
	e.end = j.size
	if j.aside == "" {
		j.collect()
	} else {
		j.unread, e.Aside = append(j.unread, e), ""
	}
	j.fold.add(e)
	return nil
}
