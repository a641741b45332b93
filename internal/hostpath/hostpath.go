// Package hostpath answers simple questions about paths on this machine. A path that cannot be examined counts as missing.
package hostpath

import (
	"os"
	"path/filepath"
)

// Exists reports whether path leads to anything.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// ExistsOrIsLink is like Exists, but is also true for a broken link.
func ExistsOrIsLink(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// IsDir reports whether path leads to a folder.
func IsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// IsFile reports whether path leads to a regular file.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// Holds reports whether path is folder or lies in it. It goes by the names, and follows no link.
func Holds(folder, path string) bool {
	rel, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rel)
}

// Resolve follows the links in a path. A missing path is returned as it is.
func Resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}
