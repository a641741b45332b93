package transcript

import (
	"errors"
	"io"
	"os"
	"time"
)

// Publisher stores the whole lines that a journal has gained since it was offset bytes long.
type Publisher func(offset int64, part io.ReadSeeker) error

// OpenPublished is OpenJournal for one whose record is kept elsewhere. scratch
// holds the lines so far, stands at their end, and is the journal's to close.
// New lines are published before a request is sent, after a paid reply, at every
// commit and on closing. Once that fails, so does every later write.
func OpenPublished(name string, scratch *os.File, publish Publisher) (*Journal, error) {
	j, err := resume(&lines{name: name, file: scratch, publish: publish})
	if err != nil {
		return nil, errors.Join(err, scratch.Close())
	}
	return j, nil
}

// announce is append for an event that a successor must not miss.
func (j *Journal) announce(e event, took time.Duration) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.write(e, took); err != nil {
		return err
	}
	return j.publishRest()
}

func (l *lines) flush() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken != nil {
		return nil // the write that broke it has said so
	}
	return l.publishRest()
}

// publishRest needs the lock held.
func (l *lines) publishRest() error {
	if l.publish != nil && l.published < l.size {
		l.broken = l.publish(l.published, io.NewSectionReader(l.file, l.published, l.size-l.published))
		l.published = l.size
	}
	return l.broken
}
