package notebook

import (
	"fmt"
	"time"
)

// CountRestart notes that a run on a cluster takes a ticket up again with so many
// turns kept, and gives how often it has done so.
func (s *Slot) CountRestart(run string, ticket, turnsKept int) (int, error) {
	restarts := series[time.Time]{prefix: s.experiment.talliesOf(run + ".restarts").join(fmt.Sprintf("%s.%d.%d-", s.Key, ticket, turnsKept))}
	earlier, err := restarts.all()
	if err != nil {
		return 0, err
	}
	return len(earlier) + 1, writeFirst(restarts.path(len(earlier)+1), time.Now().UTC())
}
