package flags

import (
	"iter"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/digest"
)

// Change is how one file differs after some work.
type Change struct {
	Path             string
	Created, Deleted bool
	Patch            string // in git's format; for a binary or huge file, one line that starts with "Binary"
}

// Diff sums up a set of changes.
type Diff struct {
	Files   int    `json:"files"`
	Added   int    `json:"lines_added"`
	Removed int    `json:"lines_removed"`
	Digest  string `json:"digest,omitempty"` // equal for byte-identical patches; empty if no file changed
}

// DiffOf sums up changes, which are in order of path.
func DiffOf(changes []Change) Diff {
	diff := Diff{Files: len(changes)}
	if len(changes) == 0 {
		return diff
	}
	patches := make([][]byte, len(changes))
	for i, change := range changes {
		patches[i] = []byte(change.Patch)
		for range change.lines(added) {
			diff.Added++
		}
		for range change.lines(removed) {
			diff.Removed++
		}
	}
	diff.Digest = digest.Of(patches)
	return diff
}

// side is the mark that starts a changed line of a patch.
type side byte

const (
	added   side = '+'
	removed side = '-'
)

// lines yields the text of one side's lines, without marks or line ends.
func (c Change) lines(mark side) iter.Seq[string] {
	return func(yield func(string) bool) {
		inHunk := false
		for line := range strings.Lines(c.Patch) {
			switch {
			case strings.HasPrefix(line, "diff "):
				inHunk = false
			case strings.HasPrefix(line, "@@"):
				inHunk = true
			case inHunk && side(line[0]) == mark && !yield(strings.TrimRight(line[1:], "\r\n")):
				return
			}
		}
	}
}

func (c Change) isBinary() bool { return strings.HasPrefix(c.Patch, "Binary") }
