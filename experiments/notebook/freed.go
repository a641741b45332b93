package notebook

import (
	"cmp"
	"slices"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// freedName lies beside a trial's tickets from before its first snapshot is
// removed. The file is empty, so that a full disk has room for it.
const freedName = "freed"

// Freed reports whether gc has freed the trial's snapshots.
func (s *Slot) Freed() (bool, error) { return s.workDir().join(freedName).exists() }

// RefuseFreed fails for a trial whose snapshots gc freed, saying what follows from that.
func (s *Slot) RefuseFreed(consequence string) error {
	if freed, err := s.Freed(); !freed {
		return err
	}
	return badinput.Errorf("`nightlab gc` freed the files of %s, so %s", s.ID, consequence)
}

// refuseFreedSources fails if a new plan has trials that would go on from freed snapshots.
func (e *Experiment) refuseFreedSources(earlier []Plan) error {
	planned := e.Plan.Experiment
	if planned.Branch != nil {
		original, err := e.Original()
		if err := cmp.Or(err, e.Lab.Hold()); err != nil {
			return err
		}
		return original.RefuseFreed("it cannot be forked; `nightlab show` still has its transcript and checks")
	}
	_, before := lastSeen(earlier)
	for _, arm := range planned.Arms {
		_, watched := before[arm.Name] // else it shares no more than the tickets before its own
		if forked, _ := planned.Forks(arm.Name); !forked || len(earlier) == 0 || !watched && arm.FromTicket <= 1 {
			continue
		}
		if err := e.refuseFreedControls(arm.Name); err != nil {
			return err
		}
	}
	return nil
}

func (e *Experiment) refuseFreedControls(arm string) error {
	rows, err := e.Lab.indexed(e.Name(), lean)
	if err != nil {
		return err
	}
	scored := slices.DeleteFunc(e.current(rows.trials), func(trial Trial) bool { return trial.Score == nil })
	done := map[experiments.Block]bool{}
	for _, trial := range scored {
		if trial.Arm == arm {
			done[experiments.Block{Task: trial.Task, Attempt: trial.Attempt}] = true
		}
	}
	for _, trial := range scored {
		if trial.Arm != e.Plan.Experiment.Control || done[experiments.Block{Task: trial.Task, Attempt: trial.Attempt}] {
			continue
		}
		control, err := e.SlotOf(trial)
		if err == nil {
			err = control.RefuseFreed("the arm " + arm + " cannot be forked from it.\nLeave that arm out, or change `name:` to start a new experiment")
		}
		if err != nil {
			return err
		}
	}
	return nil
}
