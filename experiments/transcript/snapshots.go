package transcript

import (
	"github.com/go-json-experiment/json"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Snapshots lists every snapshot from which the conversation could go on or be
// forked. No rewind drops one, so the conversation itself need not be read.
func (s Source) Snapshots() (ids []filetree.ID, err error) {
	_, err = s.eachLine(func(line []byte, offset int64) error {
		var e struct {
			Format   int         `json:"format"`
			Snapshot filetree.ID `json:"snapshot"`
		}
		damage := json.Unmarshal(line, &e, lineOptions)
		if e.Snapshot != "" {
			ids = append(ids, e.Snapshot)
		}
		return refuseLine(offset, e.Format, damage)
	})
	return ids, err
}
