package transcript

import "github.com/nightlab-dev/nightlab/internal/filetree"

// Snapshots lists every snapshot from which the conversation could go on or be forked.
func (s Source) Snapshots() (ids []filetree.ID, err error) {
	var f fold
	_, err = f.load(s)
	for _, e := range f.kept {
		if e.Snapshot != "" {
			ids = append(ids, e.Snapshot)
		}
	}
	return ids, err
}
