// Package importers reads other tools' results as entries for a lab. It stores nothing.
package importers

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

const maxTableBytes = 256 << 20

var jsonStart = regexp.MustCompile(`^(\{|\[\s*[{\]])`)

// Source is what was read from a path.
type Source struct {
	Entries []notebook.Entry
	Notes   []string // what was left out or looks wrong, for the user to see
	Broken  []string // the files that could not be read in full, each with the reason
}

const linesShown = 50

// Shortened keeps the first of a long list of messages.
func Shortened(lines []string) []string {
	if len(lines) <= linesShown {
		return lines
	}
	return append(lines[:linesShown:linesShown], fmt.Sprintf("and %d more", len(lines)-linesShown))
}

// Read reads a table: CSV, TSV or JSON. The content tells which, not the name.
func Read(path string) (Source, error) {
	text, err := yamlfile.ReadLongText(path, maxTableBytes)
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
