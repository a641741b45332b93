package filetree

import "path/filepath"

// AtHostPath finds what a folder that was imported from root holds for a host path. It is the zero Entry if there is nothing.
func (s *Store) AtHostPath(id ID, root, hostPath string) Entry {
	name, err := filepath.Rel(root, hostPath)
	if err != nil {
		return Entry{}
	}
	entry, _ := s.Lookup(id, name)
	return entry
}

// ListHostFolder lists the folder that AtHostPath finds, if it finds one.
func (s *Store) ListHostFolder(id ID, root, hostPath string) []Entry {
	entries, _ := s.List(s.AtHostPath(id, root, hostPath).ID())
	return entries
}
