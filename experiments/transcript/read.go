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

// Read returns the transcript in a journal. It is safe while another process appends.
func Read(path string) (*Transcript, error) {
	f, err := readFold(path)
	if err != nil {
		return nil, err
	}
	return &f.transcript, nil
}

func readFold(path string) (*fold, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var f fold
	_, err = f.load(file)
	return &f, errors.Join(err, file.Close())
}

// load folds the file's whole events, and returns how many bytes they take.
func (f *fold) load(file *os.File) (int64, error) {
	reader := bufio.NewReaderSize(file, 64<<10)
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
			return 0, fmt.Errorf("%s:%d: %w", file.Name(), number, err)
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
