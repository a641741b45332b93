package workspace

import (
	"strings"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// IsImageLink reports whether an entry is the one by which a snapshot names its image.
func IsImageLink(e filetree.Entry) bool {
	return e.Kind == filetree.Link && e.Name == imageName && strings.HasPrefix(e.Ref, "sha256:")
}
