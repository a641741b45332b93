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
// transcript belong to one goroutine; others read a Source, or write a side conversation.
type Journal struct {
	*journalFile
	builder builder
	side    string // the side conversation that it records, if any
}

// journalFile is the file that a journal shares with its side conversations.
type journalFile struct {
	mu         sync.Mutex
	name       string
	file       *os.File
	size       int64
	synced     time.Time
	broken     error   // set by a failed write; a further write would land after half a line
	sideEvents []event // events of side conversations that are not yet in the main transcript

	publish   Publisher // nil unless the file is a scratch copy of a journal stored elsewhere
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
	j, err := resume(&journalFile{name: path, file: file})
	if err == nil && j.size == 0 {
		err = syncFolder(filepath.Dir(path))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return j, nil
}

// resume reads the events so far, and leaves the file ready for the next.
func resume(l *journalFile) (j *Journal, err error) {
	j, l.synced = &Journal{journalFile: l}, time.Now()
	if l.size, err = j.builder.load(Source{l.name, io.NewSectionReader(l.file, 0, math.MaxInt64)}); err != nil {
		return nil, err
	}
	l.published = l.size
	j.builder.transcript.spending.abandon()
	j.builder.transcript.spending.abandonSideRequests()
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
func (j *Journal) Transcript() *Transcript { return &j.builder.transcript }

// Close publishes what is left, and closes the file.
func (j *Journal) Close() error { return errors.Join(j.flush(), j.file.Close()) }

// Start stores what the model is told at the outset.
func (j *Journal) Start(system, prompt string) error {
	return j.append(event{Kind: kindStart, System: system, Prompt: prompt}, 0)
}

// Request notes that a request is about to be sent. It counts as lost unless
// Reply, Empty or Rejected comes next.
func (j *Journal) Request() error { return j.appendAndPublish(event{Kind: kindRequest}, 0) }

// Rejected notes that the request was turned away before the model worked on it.
func (j *Journal) Rejected(cause string) error {
	return j.append(event{Kind: kindRejected, Cause: cause}, 0)
}

// Lost notes that the request gave no usable reply, though it may have been paid for.
func (j *Journal) Lost(cause string) error {
	return j.append(event{Kind: kindLost, Cause: cause}, 0)
}

// Unusable is like Lost, for a reply whose charge is known. The charge is added to Measures.Discarded.
func (j *Journal) Unusable(cause string, charge Charge) error {
	return j.append(event{Kind: kindLost, Cause: cause, Charge: charge}, 0)
}

// Empty stores an empty reply. It is paid for, but does not count as a turn.
func (j *Journal) Empty(charge Charge, took time.Duration) error {
	return j.appendAndPublish(event{Kind: kindEmpty, Charge: charge}, took)
}

// Reply stores a turn.
func (j *Journal) Reply(turn Turn, took time.Duration) error {
	if err := j.appendAndPublish(event{Kind: kindReply, Turn: turn}, took); err != nil {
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

// Deny stores the refusal that the model gets for the pending call, and the rule that fired, if any.
func (j *Journal) Deny(result Result, fired []Firing) error {
	return j.append(event{Kind: kindDenied, Result: result, Fired: fired}, 0)
}

// Fire stores the rules that fired after the last turn. They share one line, so a crash keeps all or none.
func (j *Journal) Fire(fired []Firing) error {
	return j.append(event{Kind: kindFired, Fired: fired}, 0)
}

// AddTime records time that an outside agent spent outside any call.
func (j *Journal) AddTime(took time.Duration) error { return j.append(event{Kind: kindIdle}, took) }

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
	return j.builder.transcript.Snapshot, nil
}

// TurnsKept is how many turns a Rewind would keep.
func (j *Journal) TurnsKept() int {
	return len(lists.Filter(j.builder.kept[:j.builder.stored], func(e event) bool { return e.Kind == kindReply }))
}

func (j *Journal) commit(e event, took time.Duration) error {
	if err := j.appendAndPublish(e, took); err != nil {
		return err
	}
	return j.sync(0)
}

// sync flushes the file to disk, unless that was done within the interval.
func (l *journalFile) sync(interval time.Duration) error {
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
	if err := j.builder.check(e); err != nil {
		return fmt.Errorf("%s: %w", j.name, err)
	}
	e.Elapsed, e.Side = j.builder.transcript.Elapsed()+took, j.side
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
	if j.side == "" {
		j.collect()
	} else {
		j.sideEvents, e.Side = append(j.sideEvents, e), ""
	}
	j.builder.add(e)
	return nil
}

// Program stores what is known so far of the outside agent's process.
func (j *Journal) Program(program Program) error {
	return j.append(event{Kind: kindProgram, Program: program}, 0)
}

// Trim stores what is left out of the requests to come.
func (j *Journal) Trim(trim Trim) error { return j.append(event{Kind: kindTrim, Trim: trim}, 0) }

// Publisher stores the whole lines that a journal has gained since it was offset bytes long.
type Publisher func(offset int64, part io.ReadSeeker) error

// OpenPublished opens a journal that is stored elsewhere. scratch holds its lines so far and
// is positioned at their end; the journal closes it. New lines are published before each request,
// after each paid reply, at each commit and on closing. If publishing fails, every later write fails too.
func OpenPublished(name string, scratch *os.File, publish Publisher) (*Journal, error) {
	j, err := resume(&journalFile{name: name, file: scratch, publish: publish})
	if err != nil {
		return nil, errors.Join(err, scratch.Close())
	}
	return j, nil
}

// appendAndPublish appends an event that a worker resuming the ticket must see.
func (j *Journal) appendAndPublish(e event, took time.Duration) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.write(e, took); err != nil {
		return err
	}
	return j.publishRest()
}

func (l *journalFile) flush() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken != nil {
		return nil // the failed write already returned the error
	}
	return l.publishRest()
}

// publishRest needs the lock held.
func (l *journalFile) publishRest() error {
	if l.publish != nil && l.published < l.size {
		l.broken = l.publish(l.published, io.NewSectionReader(l.file, l.published, l.size-l.published))
		l.published = l.size
	}
	return l.broken
}
