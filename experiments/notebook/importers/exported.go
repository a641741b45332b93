package importers

import (
	"encoding/json"
	"fmt"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
)

var exportReader = reader{record: imports.ExportedFile, read: readExported, recognizes: func(f *file) bool { return f.json.Get("nightlab_trial").Exists() }}

func readExported(f *file, add func(trial)) error {
	var record imports.Exported
	if err := json.Unmarshal([]byte(f.json.Raw), &record); err != nil {
		return fmt.Errorf("the record is damaged (%w); export it again", err)
	}
	if record.Format > notebook.Format {
		return fmt.Errorf("the record has format %d, and this nightlab reads up to %d; upgrade nightlab", record.Format, notebook.Format)
	}
	if len(record.Tickets) > maxTickets {
		return errTickets
	}
	t := trial{Trial: record.Trial, suite: record.Suite, control: record.Control, measured: true}
	t.Source = new(t.Identity())
	t.TaskDigest, t.ArmDigest, t.Grading = "", "", "" // these refer to the exporting lab
	for _, exported := range record.Tickets {
		one := ticket{graded: exported.Graded, credit: exported.Credit}
		if exported.Trajectory != "" {
			f.conversation(exported.Trajectory, &one)
		}
		if exported.Patch != "" {
			one.patch = f.patch(exported.Patch)
		}
		t.tickets = append(t.tickets, one)
	}
	add(t)
	return nil
}
