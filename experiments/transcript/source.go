package transcript

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Source is a journal's lines, to be read once. Another process may be adding to them.
type Source struct {
	Name string // for messages
	io.Reader
}

// Transcript returns the conversation.
func (s Source) Transcript() (*Transcript, error) {
	var b builder
	if _, err := b.load(s); err != nil {
		return nil, err
	}
	return &b.transcript, nil
}

// load folds the source's whole events, and returns how many bytes they take.
func (b *builder) load(source Source) (int64, error) { return source.eachLine(b.addLine) }

// eachLine gives use each whole line and its offset, and returns how many bytes they take.
func (s Source) eachLine(use func(line []byte, offset int64) error) (int64, error) {
	reader := bufio.NewReaderSize(s, 64<<10)
	var size int64
	for number := 1; ; number++ {
		line, err := reader.ReadBytes('\n')
		// A power cut can leave zeros where unsynced lines were; nothing after them was synced.
		if errors.Is(err, io.EOF) || bytes.IndexByte(line, 0) >= 0 {
			return size, nil
		}
		if err != nil {
			return 0, err
		}
		if err := use(line, size); err != nil {
			return 0, fmt.Errorf("%s:%d: %w", s.Name, number, err)
		}
		size += int64(len(line))
	}
}

func (b *builder) addLine(line []byte, offset int64) error {
	e := event{end: offset + int64(len(line))}
	damage := json.Unmarshal(line, &e, lineOptions)
	if damage == nil {
		damage = b.check(e)
	}
	if err := lineError(offset, e.Format, damage); err != nil {
		return err
	}
	b.add(e)
	return nil
}

// lineOptions read what encoding/json wrote, in one pass where it takes two.
var lineOptions = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

// lineError checks the format version first, since a newer format would look like damage.
func lineError(offset int64, stated int, damage error) error {
	if offset == 0 && stated > format {
		return fmt.Errorf("the journal has format %d, and this nightlab reads format %d; upgrade nightlab", stated, format)
	}
	if damage != nil {
		return fmt.Errorf("the journal is damaged: %w; delete this line and those after it", damage)
	}
	return nil
}

// Snapshots lists every snapshot from which the conversation could be resumed or forked.
// A rewind never drops one, so only that field of each line is decoded.
func (s Source) Snapshots() (ids []filetree.ID, err error) {
	_, err = s.eachLine(func(line []byte, offset int64) error {
		var e struct {
			Format   int         `json:"format"`
			Snapshot filetree.ID `json:"snapshot"`
		}
		damage := json.Unmarshal(line, &e, lineOptions)
		if e.Snapshot != "" {
			ids = append(ids, e.Snapshot)
		}
		return lineError(offset, e.Format, damage)
	})
	return ids, err
}
