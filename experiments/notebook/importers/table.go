package importers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

const (
	ignoredShown = 20
	quotedRunes  = 40
	maxCellBytes = 1 << 20
)

// table is a file cut into cells, whatever its format.
type table struct {
	path     string
	rows     []row
	notation notation
	ignored  []string
	problems notebook.Problems
}

type row struct {
	line  int
	cells []cell
	fault error // why the line could not be cut up
}

// cell is never empty, and its column is a known one.
type cell struct {
	column *column
	text   string
}

func (t *table) origin(line int) string { return t.path + ":" + strconv.Itoa(line) }

func (t *table) add(r row) error {
	if len(t.rows) == notebook.MaxImportedTrials {
		return badinput.Errorf("%s is over the limit of %d rows; import parts under different names", t.path, notebook.MaxImportedTrials)
	}
	for i, c := range r.cells {
		if len(c.text) > maxCellBytes {
			r.fault = fmt.Errorf("%s is over %d MiB long; shorten it", c.column.name, maxCellBytes>>20)
		} else if c.column.numeric {
			r.cells[i].text = norm.NFKC.String(c.text) // full-width digits, and special spaces
			t.notation.observe(r.cells[i].text)
		}
	}
	t.rows = append(t.rows, r)
	return nil
}

func (t *table) ignore(name string) {
	if len(t.ignored) > ignoredShown {
		return
	}
	if name = safetext.Brief(name, quotedRunes); name != "" && !slices.Contains(t.ignored, name) {
		t.ignored = append(t.ignored, name)
	}
}

func (t *table) source() (Source, error) {
	source := Source{Entries: make([]notebook.Entry, len(t.rows))}
	for i, r := range t.rows {
		t.fill(&source.Entries[i], r)
	}
	if len(t.ignored) > ignoredShown {
		t.ignored[ignoredShown] = "and more"
	}
	if len(t.ignored) > 0 {
		source.Notes = []string{"ignored columns: " + strings.Join(t.ignored, ", ")}
	}
	return source, t.problems.Err()
}

func (t *table) fill(entry *notebook.Entry, r row) {
	entry.Origin, entry.Unpaired = t.origin(r.line), true
	if r.fault != nil {
		t.problems.Add(entry.Origin, r.fault)
		return
	}
	for _, c := range r.cells {
		err := c.column.read(entry, value{c.text, t.notation})
		if errors.Is(err, errForeignOutcome) {
			t.ignore(c.column.name + " (words not nightlab's)")
		} else if err != nil {
			t.problems.Add(entry.Origin, fmt.Errorf("%s %q %w", c.column.name, safetext.Brief(c.text, quotedRunes), err))
		}
	}
	if entry.Task == "" || entry.Arm == "" {
		t.problems.Add(entry.Origin, errors.New("the row lacks its task or its arm; fill it in, or remove the row"))
	}
	entry.Outcome = cmp.Or(entry.Outcome, transcript.Finished)
	if entry.Score == nil || entry.Outcome == transcript.Invalid {
		entry.Score, entry.Outcome, entry.Cause = nil, transcript.Invalid, cmp.Or(entry.Cause, "the imported row has no score")
	}
}
