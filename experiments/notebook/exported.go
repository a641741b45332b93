package notebook

import "time"

// ExportedFile is the name of the file that holds an Exported.
const ExportedFile = "trial.json"

// Exported is the record in a trial's folder of an export.
type Exported struct {
	Format  int              `json:"nightlab_trial"`
	Suite   string           `json:"suite,omitempty"`
	Control bool             `json:"is_control,omitempty"`
	Trial   Trial            `json:"trial"`
	Tickets []ExportedTicket `json:"tickets"`
}

// ExportedTicket names the files beside the record that belong to a ticket.
type ExportedTicket struct {
	Trajectory string  `json:"trajectory,omitempty"`
	Patch      string  `json:"patch,omitempty"`
	Graded     *Ticket `json:"graded,omitempty"`
	Credit     string  `json:"credit,omitempty"`
}

const ownTool = "nightlab"

// Identity is the same for a trial and for a copy that was exported and imported again.
func (t *Trial) Identity() Provenance {
	if t.Source != nil {
		return *t.Source
	}
	return Provenance{Tool: ownTool, ID: t.ID + " " + t.Ended.Format(time.RFC3339Nano), TaskDigest: t.TaskDigest, ArmDigest: t.ArmDigest}
}
