package importers

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// Limits on the search for the header.
const (
	headerLines    = 50
	maxHeaderBytes = 1 << 20
)

var laterJSON = regexp.MustCompile(`\n(\[\s*)?\{\s*"`)

// header is the line that names the columns. What is above it, such as a title or sep=, is skipped.
type header struct {
	line, offset int
	separator    rune
	names        []string
	missing      []string
}

// widthLimiter is a reader that fails on a row with too many separators, before memory is spent on its cells.
type widthLimiter struct {
	io.Reader
	separator []byte
	seen      int // separators since the row began; approximate, because of buffering
}

var errWideRow = fmt.Errorf("the row has over %d separators; remove it, or mend its quotation marks", maxItems)

func (n *widthLimiter) Read(p []byte) (int, error) {
	size, err := n.Reader.Read(p)
	if n.seen += bytes.Count(p[:size], n.separator); n.seen > maxItems {
		return 0, errWideRow
	}
	return size, err
}

func newReader(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

// findHeader gives the line and the separator that come nearest to naming the required columns.
func findHeader(text string) header {
	best, number, offset := header{line: 1, missing: required}, 0, 0
	for line := range strings.Lines(text) {
		if number++; number > headerLines || len(line) > maxHeaderBytes {
			break
		}
		for _, separator := range ",\t;|" {
			names, err := newReader(strings.NewReader(line), separator).Read()
			if err != nil {
				continue
			}
			missing := missingFrom(lists.Map(names, columnNamed))
			if len(missing) < len(best.missing) || len(missing) == len(required) && len(best.missing) == len(required) && len(names) > len(best.names) {
				best = header{line: number, offset: offset, separator: separator, names: names, missing: missing}
			}
		}
		offset += len(line)
	}
	return best
}

func (t *table) readDelimited(text string) error {
	h := findHeader(text)
	if len(h.missing) > 0 && laterJSON.MatchString(text) {
		return badinput.Errorf("%s: this line is not JSON, and later ones are; remove what comes before the first object", t.origin(1))
	}
	if len(h.missing) > 0 {
		return t.lacks(h.line, h.missing, h.names)
	}
	columns, err := t.columnsOf(h.names)
	if err != nil {
		return badinput.Errorf("%s: %w", t.origin(h.line), err)
	}
	t.notation.separator = h.separator
	rows := &widthLimiter{Reader: strings.NewReader(text[h.offset:]), separator: []byte(string(h.separator))}
	reader := newReader(rows, h.separator)
	reader.ReuseRecord = true
	for {
		start := h.offset + int(reader.InputOffset())
		rows.seen = 0
		fields, err := reader.Read()
		if rows.seen > maxItems {
			return badinput.Errorf("%s: %w", t.origin(1+strings.Count(text[:start], "\n")), errWideRow)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		var next row
		broken, isBroken := errors.AsType[*csv.ParseError](err)
		switch {
		case isBroken:
			next = row{line: broken.StartLine, fault: errors.New(`a quotation mark is out of place; put the cell in quotes, and double those inside it: "a ""b"" c"`)}
		case err != nil:
			return err
		case slices.Equal(fields, h.names) || isBlank(fields): // joined files repeat their header
			continue
		default:
			next = splitRow(fields, columns, h.separator)
			next.line, _ = reader.FieldPos(0)
		}
		next.line += h.line - 1
		if err := t.add(next); err != nil {
			return err
		}
	}
}

func (t *table) lacks(line int, missing, found []string) error {
	return badinput.Errorf("%s: no column is named %s; a table needs task, arm and score, and this one has: %s",
		t.origin(line), strings.Join(missing, " or "), safetext.Brief(strings.Join(found, ", "), 200))
}

// columnsOf gives nil for each column that is ignored.
func (t *table) columnsOf(names []string) ([]*column, error) {
	columns := lists.Map(names, columnNamed)
	for i, c := range columns {
		if c == nil {
			t.ignore(names[i])
		} else if first := slices.Index(columns, c); first < i {
			return nil, fmt.Errorf("both %q and %q name the column %s; rename or remove one", names[first], names[i], c.name)
		}
	}
	return columns, nil
}

func isBlank(fields []string) bool {
	return !slices.ContainsFunc(fields, func(field string) bool { return strings.TrimSpace(field) != "" })
}

func splitRow(fields []string, columns []*column, separator rune) row {
	if len(fields) > len(columns) && !isBlank(fields[len(columns):]) {
		return row{fault: fmt.Errorf("the row has %d cells, and the header %d; put quotes around a cell that holds %q", len(fields), len(columns), separator)}
	}
	if len(fields) < len(columns) && len(missingFrom(columns[:len(fields)])) > 0 {
		return row{fault: fmt.Errorf("the row ends after %d of the header's %d cells; complete it, or remove it", len(fields), len(columns))}
	}
	r := row{cells: make([]cell, 0, min(len(fields), len(knownColumns)))}
	for i, field := range fields[:min(len(fields), len(columns))] {
		if field = strings.TrimSpace(field); field != "" && columns[i] != nil {
			r.cells = append(r.cells, cell{columns[i], field})
		}
	}
	return r
}
