package workspace

import (
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

func imageEntry(image string) filetree.Entry {
	return filetree.Entry{Name: imageName, Kind: filetree.Link, Ref: image}
}

// ImageOf gives the image that a snapshot names, or "" if it is not a container's.
func ImageOf(store *filetree.Store, snapshot filetree.ID) (string, error) {
	entries, err := store.List(snapshot)
	return filetree.Find(entries, imageName).Ref, err
}

// EmptySnapshot returns the snapshot of a container on image, with no files of its own.
func EmptySnapshot(store *filetree.Store, image string) (filetree.ID, error) {
	return snapshot(store, nil, image)
}

// Merge returns the snapshot below with the files of above laid over it.
func Merge(store *filetree.Store, below, above filetree.ID) (filetree.ID, error) {
	return store.Write(func(batch *filetree.Batch) (filetree.ID, error) { return mergeFolders(store, batch, below, above) })
}

func mergeFolders(store *filetree.Store, batch *filetree.Batch, below, above filetree.ID) (filetree.ID, error) {
	under, err := store.List(below)
	if err != nil {
		return "", err
	}
	over, err := store.List(above)
	if err != nil {
		return "", err
	}
	merged := slices.DeleteFunc(slices.Clone(under), func(e filetree.Entry) bool { return filetree.Find(over, e.Name).Kind != 0 })
	for _, e := range over {
		// Two repositories mixed would be neither, and would keep the image's history.
		if covered := filetree.Find(under, e.Name).ID(); covered != "" && e.Kind == filetree.Folder && e.Name != ".git" {
			id, err := mergeFolders(store, batch, covered, e.ID())
			if err != nil {
				return "", err
			}
			e.Ref = string(id)
		}
		merged = append(merged, e)
	}
	return batch.Folder(merged)
}

// IsImageLink reports whether an entry is the one by which a snapshot names its image.
func IsImageLink(e filetree.Entry) bool {
	return e.Kind == filetree.Link && e.Name == imageName && strings.HasPrefix(e.Ref, "sha256:")
}
