package docker

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

func FuzzAListingNamesNothingOutsideItsFolder(f *testing.F) {
	const folder = "41ed|0|2020-01-01 00:00:00.5 +0000|stamp 1|"
	f.Add(folder + "./amark\n" + folder + "./a/..mark\n81a4|3|?|stamp 2|./a/b|cmark\n")
	f.Fuzz(func(t *testing.T, listing string) {
		top, err := readListing(strings.NewReader(listing), "mark")
		if err != nil {
			return
		}
		for left := []*node{top}; len(left) > 0; left = left[1:] {
			for name, child := range left[0].children {
				require.True(t, left[0].kind == filetree.Folder && filepath.IsLocal(name) && filepath.Base(name) == name, name)
				left = append(left, child)
			}
		}
	})
}
