package filetree

import (
	"fmt"
	"os"
	"path/filepath"
)

// ExtractLinked is Extract for a folder that is never written to, and syncs it. A file that an earlier
// call wrote, with the same content, mode and time, is a hard link to that one, by way of the folder links.
func (s *Store) ExtractLinked(id ID, dir, links string) error {
	if err := (extraction{store: s, links: links}).into(id, dir); err != nil {
		return err
	}
	// A file is offered only once it is on disk, or a power cut could spread a damaged one.
	if err := SyncAll(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(links, 0o700); err != nil {
		return err
	}
	return s.Walk(id, func(path string, e Entry) (bool, error) {
		if e.Kind == File {
			_ = os.Link(filepath.Join(dir, path), linkName(links, e)) // it may be there already, and without it a file is only copied
		}
		return true, nil
	})
}

func linkName(links string, file Entry) string {
	return fmt.Sprintf("%s/%s-%o-%x", links, file.Ref, file.Perm, file.ModTime)
}
