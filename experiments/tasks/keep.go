package tasks

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

func (f *File) readKeep(spec taskSpec) error {
	for i, written := range spec.Keep {
		at, clean := yamlfile.At("keep").Index(i), path.Clean(written)
		switch {
		case clean == "." || clean == ".." || strings.HasPrefix(clean, "../"):
			return f.Doc.Errorf(at, "keep %q names no file in the sandbox; write a path such as conftest.py, ~/.local or /usr/local/bin", written)
		case strings.HasPrefix(written, "!") || !doublestar.ValidatePattern(written):
			return f.Doc.Errorf(at, `keep %q is not a valid pattern; check its brackets, and use no "!"`, written)
		case slices.Contains(f.Task.Restore, clean):
			return f.Doc.Errorf(at, "%q is in both keep and restore; remove it from one", written)
		}
		f.Task.Keep = append(f.Task.Keep, clean)
	}
	slices.Sort(f.Task.Keep)
	return nil
}
