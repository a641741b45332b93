package tasks

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

func (f *File) readScope(spec taskSpec) error {
	for i, written := range spec.Scope {
		at := yamlfile.At("scope").Index(i)
		switch {
		case !filepath.IsLocal(written):
			return f.Doc.Errorf(at, "scope %q is not inside the workspace; write it relative to the workspace, such as app/models", written)
		case strings.HasPrefix(written, "!"):
			return f.Doc.Errorf(at, `scope has no "!" patterns; list only what the agent may change`)
		case !doublestar.ValidatePattern(written):
			return f.Doc.Errorf(at, "scope %q is not a valid pattern; check its brackets", written)
		}
		f.Task.Scope = append(f.Task.Scope, path.Clean(written))
	}
	return nil
}
