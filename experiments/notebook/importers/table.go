package importers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

const (
	ignoredShown = 20
	quotedRunes  = 40
	maxCellBytes = 1 << 20
)

// table is a CSV, TSV or JSON file split into cells.
type table struct {
	path     string
	rows     []row
	notation notation
	ignored  []string
	problems imports.Problems
}

type row struct {
	line  int
	cells []cell
	fault error // why the line could not be split
}

// cell is never empty, and its column is a known one.
type cell struct {
	column *column
	text   string
}

func (t *table) origin(line int) string { return t.path + ":" + strconv.Itoa(line) }

func (t *table) add(r row) error {
	if len(t.rows) == imports.MaxTrials {
		return badinput.Errorf("%s is over the limit of %d rows; import parts under different names", t.path, imports.MaxTrials)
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
	source := Source{Entries: make([]imports.Entry, len(t.rows))}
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

func (t *table) fill(entry *imports.Entry, r row) {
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

const maxTableBytes = 256 << 20

// Read reads a table: CSV, TSV or JSON. The content tells which, not the name.
func Read(path string) (Source, error) {
	text, err := configfile.ReadLongText(path, maxTableBytes)
	if err != nil {
		return Source{}, err
	}
	t := &table{path: path}
	switch start := strings.TrimSpace(text); {
	case start == "":
		err = badinput.Errorf("%s is empty", path)
	case jsonStart.MatchString(start[:min(len(start), 100)]):
		err = t.readJSON(text)
	default:
		err = t.readDelimited(text)
	}
	if err != nil {
		return Source{}, err
	}
	source, err := t.source()
	source.Notes = slices.Concat(source.Notes,
		lookalikes("task", source.Entries, func(e *entry) string { return e.Task }),
		lookalikes("arm", source.Entries, func(e *entry) string { return e.Arm }))
	return source, err
}

const lookalikesShown = 5

// lookalikes warns of names that may be one name typed in two ways. They are
// kept apart, because a tool may mean different things by "Fix" and "fix".
func lookalikes(kind string, entries []entry, nameOf func(*entry) string) (notes []string) {
	seen, bySpelling := map[string]bool{}, map[string]string{}
	for i := range entries {
		name := nameOf(&entries[i])
		if seen[name] {
			continue
		}
		seen[name] = true
		loose := strings.TrimRight(strings.Join(strings.Fields(strings.ToLower(norm.NFKC.String(name))), " "), ".")
		if other, found := bySpelling[loose]; found && len(notes) < lookalikesShown {
			notes = append(notes, fmt.Sprintf("warning: %s: %q and %q count as two %ss; if they are one, spell them alike and import under a new name",
				entries[i].Origin, other, name, kind))
		}
		bySpelling[loose] = name
	}
	return notes
}
