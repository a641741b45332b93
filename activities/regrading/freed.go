package regrading

import (
	"fmt"
)

// refuseFreed fails before any grade is stored: a task's trials all get the new grading, or none does.
func (j Job) refuseFreed() error {
	scored, err := j.Stored.ScoredSlots("")
	if err != nil {
		return err
	}
	for _, old := range scored {
		if !j.regrades(old.ID.Task) {
			continue
		}
		// An oracle whose solution changed has a new place, and nothing there was freed.
		slot, err := j.draft.Slot(old.ID)
		if err == nil {
			err = slot.RefuseFreed(fmt.Sprintf("the task %s cannot be graded again. No score has changed.\n"+
				"Undo that task's edit to regrade the others, or change `name:` to run it afresh", old.ID.Task))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
