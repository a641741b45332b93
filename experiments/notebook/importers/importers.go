// Package importers reads other tools' results as entries for a lab. It stores nothing.
package importers

import (
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

const maxTableBytes = 256 << 20

// Source is what was read from a path.
type Source struct {
	Entries []notebook.Entry
	Notes   []string // what was left out, for the user to see
}

// Read reads a table: CSV, TSV or JSON. The content tells which, not the name.
func Read(path string) (Source, error) {
	text, err := yamlfile.ReadLongText(path, maxTableBytes)
	if err != nil {
		return Source{}, err
	}
	t := &table{path: path}
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		err = t.readJSON(text)
	} else {
		err = t.readDelimited(text)
	}
	if err != nil {
		return Source{}, err
	}
	return t.source()
}
