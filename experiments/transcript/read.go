package transcript

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
)

// Source is a journal's lines, to be read once. Another process may be adding to them.
type Source struct {
	Name string // for messages
	io.Reader
}

// Read returns the transcript in a journal's file.
func Read(path string) (*Transcript, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	t, err := Source{path, file}.Transcript()
	return t, errors.Join(err, file.Close())
}

// Transcript returns the conversation.
func (s Source) Transcript() (*Transcript, error) {
	var f fold
	if _, err := f.load(s); err != nil {
		return nil, err
	}
	return &f.transcript, nil
}

// load folds the source's whole events, and returns how many bytes they take.
func (f *fold) load(source Source) (int64, error) {
	reader := bufio.NewReaderSize(source, 64<<10)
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
		if err := f.addLine(line, size); err != nil {
			return 0, fmt.Errorf("%s:%d: %w", source.Name, number, err)
		}
		size += int64(len(line))
	}
}

func (f *fold) addLine(line []byte, offset int64) error {
	e := event{end: offset + int64(len(line))}
	err := json.Unmarshal(line, &e)
	if offset == 0 && e.Format > format {
		return fmt.Errorf("the journal has format %d, and this nightlab reads format %d; upgrade nightlab", e.Format, format)
	}
	if err == nil {
		err = f.check(e)
	}
	if err != nil {
		return fmt.Errorf("the journal is damaged: %w; delete this line and those after it", err)
	}
	f.add(e)
	return nil
}
