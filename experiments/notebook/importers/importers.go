// Package importers reads other tools' results as entries for a lab. It stores nothing.
package importers

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

var jsonStart = regexp.MustCompile(`^(\{|\[\s*[{\]])`)

// Source is what was read from a path.
type Source struct {
	Entries []imports.Entry
	Notes   []string // what was left out or looks wrong, for the user to see
	Broken  []string // the files that could not be read in full, each with the reason
}

const linesShown = 50

// Shortened cuts a long list of messages, and says how many it left out.
func Shortened(lines []string) []string {
	if len(lines) <= linesShown {
		return lines
	}
	return append(lines[:linesShown:linesShown], fmt.Sprintf("and %d more", len(lines)-linesShown))
}

// reader reads one tool's files.
type reader struct {
	// recognizes tells by content whether a file is from this tool. It should also accept a truncated file.
	recognizes func(*file) bool
	// read passes each trial of a file to add. After an error the file is reported as broken, but the trials added are kept.
	read func(f *file, add func(trial)) error
	// record, if set, is the name of the file that represents a trial's whole folder. The folder's other files are then skipped.
	record string
}

// validated has read refuse a file that is not valid JSON.
func validated(read func(*file, func(trial)) error) func(*file, func(trial)) error {
	return func(f *file, add func(trial)) error {
		if err := validJSON(f.json.Raw); err != nil {
			return err
		}
		return read(f, add)
	}
}

// readers are tried in order.
var readers = []reader{
	exportReader, lemansReader, harborTrialReader, harborSettingsReader, harborJobReader, atifReader,
	inspectReader, inspectArchiveReader, miniReader,
}

// ReadAll reads tables, other tools' files, and folders of those files. It puts the transcripts in spool.
// Broken files are listed in the result; they are an error only if nothing could be read.
func ReadAll(ctx context.Context, paths []string, spool *imports.Spool) (Source, error) {
	var source Source
	w := &walker{ctx: ctx, spool: spool, used: map[string]bool{}}
	for _, path := range paths {
		table, err := w.readNamed(filepath.Clean(path))
		if err != nil {
			return Source{}, err
		}
		if !table {
			continue
		}
		read, err := Read(path)
		if err != nil && len(paths) == 1 {
			return Source{}, err
		}
		if err != nil {
			w.markBroken(path, err)
			continue
		}
		if source.Entries != nil {
			read.Entries = append(source.Entries, read.Entries...)
		}
		source.Entries, source.Notes = read.Entries, append(source.Notes, read.Notes...)
	}
	w.addTo(&source)
	if len(source.Entries) > 0 {
		return source, nil
	}
	if said := slices.Concat(source.Broken, source.Notes); len(said) > 0 {
		return Source{}, badinput.Errorf("nothing was imported:\n  %s", strings.Join(Shortened(said), "\n  "))
	}
	return Source{}, badinput.Errorf("%s holds no trials; name a table, or the results of lemans, Harbor, Inspect or mini-swe-agent, or ATIF trajectories", strings.Join(paths, ", "))
}
