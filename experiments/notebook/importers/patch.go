package importers

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/flags"
)

const patchStart = "diff --git "

// patch is nil if the folder has no such file.
func (f *file) patch(name string) *string {
	if text, err := f.text(name); f.optional(err) {
		return &text
	}
	return nil
}

// changesIn cuts a git patch into its files, in order of path. It does not count
// the lines of hunks, since a source may have filtered secrets out of them.
func changesIn(patch string) (changes []flags.Change) {
	for _, part := range strings.Split("\n"+patch, "\n"+patchStart)[1:] {
		header, _, _ := strings.Cut(part, "\n@@")
		names, _, _ := strings.Cut(header, "\n")
		change := flags.Change{
			Path:    newPath(strings.TrimSpace(names)),
			Created: strings.Contains(header, "\nnew file mode "),
			Deleted: strings.Contains(header, "\ndeleted file mode "),
			Patch:   patchStart + strings.TrimSuffix(part, "\n") + "\n",
		}
		if strings.Contains(header, "\nGIT binary patch") || strings.Contains(header, "\nBinary files ") {
			change.Patch = "Binary " + change.Patch
		}
		changes = append(changes, change)
	}
	slices.SortStableFunc(changes, func(a, b flags.Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes
}

// newPath takes NEW from "a/OLD b/NEW", where git may have quoted either.
func newPath(names string) string {
	if at := strings.LastIndex(names, ` "b/`); at >= 0 {
		if path, err := strconv.Unquote(names[at+1:]); err == nil {
			return path[len("b/"):]
		}
	}
	if second, same := strings.CutPrefix(names[len(names)/2:], " b/"); same && names == "a/"+second+" b/"+second {
		return second
	}
	_, path, _ := strings.Cut(names, " b/")
	return path
}
