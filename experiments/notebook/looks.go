package notebook

import (
	"fmt"
	"math"
	"slices"
)

// A look is an amendment that gave a comparison a further chance of a finding. This file decides which regrades and imports are looks.

// gradedRecords holds an experiment's records under all of its gradings.
type gradedRecords struct {
	lab    *Lab
	groups [][]Trial
}

// under gives the trials as a plan graded them.
func (r gradedRecords) under(plan Plan) []Trial {
	then := r.lab.withPlan(plan)
	var rows []Trial
	r.each(then, func(t *Trial) { rows = append(rows, *t) })
	return then.current(rows)
}

func (r gradedRecords) each(then *Experiment, visit func(*Trial)) {
	for _, group := range r.groups {
		for i := range group {
			if then.includes(group[i]) {
				visit(&group[i])
			}
		}
	}
}

// grades is how one plan grades its tasks, and what came of that.
type grades struct {
	tasks  map[string]string  // digests
	scores map[string]float64 // by trial
}

func (r gradedRecords) grades(plan Plan) grades {
	g := grades{tasks: taskDigests(plan.Experiment), scores: map[string]float64{}}
	r.each(r.lab.withPlan(plan), func(t *Trial) {
		if t.Score != nil {
			g.scores[t.ID] = *t.Score
		}
	})
	return g
}

// changed counts the earlier scores that are changed or gone.
func (g grades) changed(earlier grades) (count int) {
	const rounding = 1e-9
	for id, was := range earlier.scores {
		if is, scored := g.scores[id]; !scored || math.Abs(is-was) > rounding {
			count++
		}
	}
	return count
}

// restores reports whether g is a return to earlier. It compares scores too, since the same checks may give other scores when run again.
func (g grades) restores(earlier grades) bool {
	for name, digest := range earlier.tasks {
		if g.tasks[name] != digest {
			return false
		}
	}
	return g.changed(earlier) == 0
}

// regrade is what one regrade did.
type regrade struct {
	changed int
	look    bool
}

// regrades decides which regrades are looks, by the index of their plan. A return to earlier grades is
// not one, since it shows nothing new. If the latest regrade restores the original grades, none is.
func (r gradedRecords) regrades(plans []Plan, resultsVisible func(index int) bool) map[int]regrade {
	all := map[int]regrade{}
	var seen []grades
	var now grades
	for i, plan := range plans {
		if i == 0 || plan.Regrade == nil {
			continue
		}
		before := r.grades(plans[i-1])
		now = r.grades(plan)
		one := regrade{changed: now.changed(before)}
		if one.changed > 0 && resultsVisible(i) {
			one.look = !slices.ContainsFunc(seen, now.restores)
			seen = append(seen, before)
		}
		all[i] = one
	}
	if len(seen) > 0 && now.restores(seen[0]) {
		for i, one := range all {
			all[i] = regrade{changed: one.changed}
		}
	}
	return all
}

// Regraded fills in the protocol of a regrade's results, whether or not the regrade's plan is stored.
// e is the experiment from before the regrade.
func (e *Experiment) Regraded(after Results) (Results, error) {
	if after.Plan.Revision == e.Plan.Revision {
		return after, nil
	}
	rows, err := e.Lab.indexed(e.Name(), lean)
	if err != nil {
		return after, err
	}
	plans, err := e.plansSoFar()
	if err != nil {
		return after, err
	}
	draft, graded := e.Lab.withPlan(after.Plan), slices.Clone(after.Trials)
	for i, t := range graded { // a dry run's records were never saved, and so lack their grading and digests
		graded[i].Grading, graded[i].TaskDigest, graded[i].ArmDigest = after.Plan.Gradings[t.Task], draft.tasks[t.Task].digest, draft.arms[t.Arm].digest
	}
	after.Protocol = protocolOf(append(plans, after.Plan), after.Trials, gradedRecords{e.Lab, [][]Trial{rows.trials, graded}})
	return after, nil
}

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

// changeControl counts no look if only two arms swap places, since every test is two-sided.
func (h *importHistory) changeControl(before, after Plan) {
	was, is := before.Experiment.Control, after.Experiment.Control
	if was == is {
		return
	}
	look := slices.ContainsFunc(h.visible(was), func(arm string) bool { return arm != is })
	h.amend(Amendment{Recorded: after.Recorded, Changes: []string{fmt.Sprintf("control from %s to %s", was, is)}, Look: look})
}

// add counts a batch as a look only if it gives some comparison more looks than any has had.
// So importing one file for each arm counts the same as importing one file with all the arms.
func (h *importHistory) add(batch batchHeader, plan Plan, first bool) {
	control := plan.Experiment.Control
	visible, added := h.visible(control), h.trials[h.read:h.read+batch.Trials]
	grown, scored := map[cell]bool{}, 0
	for i := range added {
		if t := &added[i]; t.Score != nil {
			if h.cells[t.Arm] == nil {
				h.cells[t.Arm] = map[string]int{}
			}
			h.cells[t.Arm][t.Task]++
			grown[cell{t.Task, t.Arm}], scored = true, scored+1
		}
	}
	look := false
	for _, arm := range visible {
		for task := range h.cells[arm] {
			if h.cells[control][task] > 0 && (grown[cell{task, arm}] || grown[cell{task, control}]) {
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
		h.AsPlanned, h.AtLook, h.PlannedTrials = new(h.last.Experiment), Progress{State: Finished, Scored: h.scored}, h.trials[:h.read]
	}
	h.Amendments = append(h.Amendments, a)
}
