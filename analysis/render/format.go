package render

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// Format is a way of writing results.
type Format string

// The formats.
const (
	Terminal Format = "table"
	Markdown Format = "markdown"
	JSON     Format = "json"
	CSV      Format = "csv"
	Comment  Format = "comment" // short Markdown for a pull request; only a report has it
)

// ParseFormat reads the name of a format that every result has.
func ParseFormat(name string) (Format, error) {
	if format := Format(name); slices.Contains([]Format{Terminal, Markdown, JSON, CSV}, format) {
		return format, nil
	}
	return "", fmt.Errorf("unknown format %q: use table, markdown, json or csv", name)
}

// Write writes a result in any format: as JSON the value itself, as CSV its rows, and otherwise its document.
func Write[Value, Row any](w io.Writer, format Format, value Value, document func() Document, fields []Field[Row], rows []Row) error {
	switch format {
	case JSON:
		return WriteJSON(w, value)
	case CSV:
		return WriteCSV(w, fields, rows)
	}
	return document().Write(w, format)
}

// Write renders the document as Terminal, Markdown or Comment.
func (d Document) Write(w io.Writer, format Format) error {
	var paragraphs []string
	var err error
	switch format {
	case Terminal:
		paragraphs, err = d.terminal()
	case Markdown:
		paragraphs = d.markdown()
	case Comment:
		paragraphs = d.comment()
	default:
		err = fmt.Errorf("cannot write a document as %q: use table or markdown", format)
	}
	if err != nil {
		return err
	}
	paragraphs = slices.DeleteFunc(paragraphs, func(p string) bool { return p == "" })
	_, err = io.WriteString(w, strings.Join(paragraphs, "\n\n")+"\n")
	return err
}

// WriteJSON writes value, indented.
func WriteJSON[Value any](w io.Writer, value Value) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// WriteCSV always writes every column. An empty cell is unknown, or does not apply.
func WriteCSV[Row any](w io.Writer, fields []Field[Row], rows []Row) error {
	table := tableOf(fields, rows)
	for _, row := range table.Rows {
		for i, column := range table.Columns {
			if column.Kind != FigureKind {
				row[i] = safetext.Spreadsheet(row[i])
			}
		}
	}
	header := lists.Map(table.Columns, func(c Column) string { return c.Title })
	return csv.NewWriter(w).WriteAll(append([][]string{header}, table.Rows...))
}

// Series writes several results as one output: an array in JSON, one table in CSV.
type Series struct {
	Out    io.Writer
	Format Format

	results []json.RawMessage // as written, in any format
}

// Add takes a result that has already been rendered in the series' format. An empty one is left out.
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

// Close writes the JSON array, which has to wait for the last result.
func (s *Series) Close() error {
	if s.Format != JSON {
		return nil
	}
	return WriteJSON(s.Out, lists.OrEmpty(s.results))
}
