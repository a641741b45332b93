package view

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Series writes several results as one output: an array in JSON, one table in CSV.
type Series struct {
	Out    io.Writer
	Format Format

	results []json.RawMessage // as written, in any format
}

// Add takes a result that is written in the series' format. An empty one is left out.
func (s *Series) Add(result []byte) error {
	if len(result) == 0 {
		return nil
	}
	s.results = append(s.results, result)
	switch later := len(s.results) > 1; {
	case s.Format == JSON:
		return nil
	case later && s.Format == CSV:
		_, result, _ = bytes.Cut(result, []byte("\n"))
	case later:
		result = append([]byte("\n"), result...)
	}
	_, err := s.Out.Write(result)
	return err
}

// Close writes what had to wait for the last result.
func (s *Series) Close() error {
	if s.Format != JSON {
		return nil
	}
	return WriteJSON(s.Out, lists.OrEmpty(s.results))
}
