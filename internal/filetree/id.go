// Package filetree stores folders by content: task files and workspace snapshots.
package filetree

// ID names a stored folder. The empty ID is the empty folder.
type ID string
