package notebook

import (
	"fmt"
	"slices"
)

// importedProtocol lists the imports after the first, and changes of control. The trials are in the order of their batches.
func importedProtocol(plans []Plan, batches []batchHeader, trials []Trial) Protocol {
	p := Protocol{First: plans[0], plans: plans}
	if len(plans) == 1 && len(batches) <= 1 {
		return p
	}
	h := importHistory{Protocol: p, trials: trials, cells: map[string]map[string]int{}, looks: map[string]int{}}
	next := 1 // the first plan that has yet to take effect
	for i, batch := range batches {
		// An import stores its plan first.
		for ; next < len(plans) && !plans[next].Recorded.After(batch.Recorded); next++ {
			h.changeControl(plans[next-1], plans[next])
		}
		h.add(batch, plans[next-1], i == 0)
	}
	for ; next < len(plans); next++ {
		h.changeControl(plans[next-1], plans[next])
	}
	return h.Protocol
}

// importHistory goes through an experiment's imports in order.
type importHistory struct {
	Protocol
	trials       []Trial
	read, scored int                       // trials so far
	cells        map[string]map[string]int // scored trials, by arm and task
	looks        map[string]int            // at each arm's comparison
	mostLooks    int
	last         Plan // as of the latest batch
}

// visible names the arms that could be compared with the control on more than one block.
func (h *importHistory) visible(control string) (arms []string) {
	for arm, cells := range h.cells {
		trials := 0
		for task, count := range cells {
			if theirs := h.cells[control][task]; theirs > 0 {
				trials += count + theirs
			}
		}
		if arm != control && trials > 2 {
			arms = append(arms, arm)
		}
	}
	return arms
}

// changeControl is free between two arms, since every test is two-sided.
func (h *importHistory) changeControl(before, after Plan) {
	was, is := before.Experiment.Control, after.Experiment.Control
	if was == is {
		return
	}
	look := slices.ContainsFunc(h.visible(was), func(arm string) bool { return arm != is })
	h.amend(Amendment{Recorded: after.Recorded, Changes: []string{fmt.Sprintf("control from %s to %s", was, is)}, Look: look})
}

// add counts a batch as a look only if it is one more than any comparison has had,
// so that adding to each arm from a file of its own costs what one file would.
func (h *importHistory) add(batch batchHeader, plan Plan, first bool) {
	control := plan.Experiment.Control
	visible, added := h.visible(control), h.trials[h.read:h.read+batch.Trials]
	grown, scored := map[cellKey]bool{}, 0
	for i := range added {
		if t := &added[i]; t.Score != nil {
			if h.cells[t.Arm] == nil {
				h.cells[t.Arm] = map[string]int{}
			}
			h.cells[t.Arm][t.Task]++
			grown[cellOf(t)], scored = true, scored+1
		}
	}
	look := false
	for _, arm := range visible {
		for task := range h.cells[arm] {
			if h.cells[control][task] > 0 && (grown[cellKey{task, arm}] || grown[cellKey{task, control}]) {
				h.looks[arm]++
				look = look || h.looks[arm] > h.mostLooks
				break
			}
		}
	}
	if look {
		h.mostLooks++
	}
	if !first {
		h.amend(Amendment{Recorded: batch.Recorded, Changes: []string{fmt.Sprintf("imported %d more from %s", batch.Trials, batch.Source)}, Look: look})
	}
	h.read, h.scored, h.last = h.read+batch.Trials, h.scored+scored, plan
}

func (h *importHistory) amend(a Amendment) {
	a.Scored = h.scored
	if a.Look && h.AsPlanned == nil {
		h.AsPlanned, h.AtLook, h.PlannedTrials = new(h.last.Experiment), Seen{State: Finished, Scored: h.scored}, h.trials[:h.read]
	}
	h.Amendments = append(h.Amendments, a)
}
