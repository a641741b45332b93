package view

import (
	"fmt"
	"strings"
)

// Some lists names, and counts the rest of a list too long to read.
func Some(names []string) string {
	const most = 20
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// Versioned tells apart things of one name by the start of their digests.
func Versioned(name, digest string) string { return fmt.Sprintf("%s@%.8s", name, digest) }
