package notebook

import (
	"math"
	"slices"
)

// gradeBook holds an experiment's records under all of its gradings.
type gradeBook struct {
	lab    *Lab
	groups [][]Trial
}

// under gives the trials as a plan graded them.
func (b gradeBook) under(plan Plan) []Trial {
	then := b.lab.view(plan)
	var rows []Trial
	b.each(then, func(t *Trial) { rows = append(rows, *t) })
	return then.current(rows)
}

func (b gradeBook) each(then *Experiment, visit func(*Trial)) {
	for _, group := range b.groups {
		for i := range group {
			if then.asksFor(group[i]) {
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

func (b gradeBook) grades(plan Plan) grades {
	g := grades{tasks: taskDigests(plan.Experiment), scores: map[string]float64{}}
	b.each(b.lab.view(plan), func(t *Trial) {
		if t.Score != nil {
			g.scores[t.ID] = *t.Score
		}
	})
	return g
}

// moved counts the earlier scores that are changed or gone.
func (g grades) moved(earlier grades) (count int) {
	const rounding = 1e-9
	for id, was := range earlier.scores {
		if is, scored := g.scores[id]; !scored || math.Abs(is-was) > rounding {
			count++
		}
	}
	return count
}

// restores needs the scores too: the same checks may give others when they are run again.
func (g grades) restores(earlier grades) bool {
	for name, digest := range earlier.tasks {
		if g.tasks[name] != digest {
			return false
		}
	}
	return g.moved(earlier) == 0
}

// regrade is what one regrade did.
type regrade struct {
	moved int
	look  bool
}

// regrades judges each plan that a regrade made, by its index. Going back to earlier grades shows
// nothing new, and while the planned grades stand again, the regrades in between do not count.
func (b gradeBook) regrades(plans []Plan, informed func(index int) bool) map[int]regrade {
	all := map[int]regrade{}
	var seen []grades
	var now grades
	for i, plan := range plans {
		if i == 0 || plan.Regrade == nil {
			continue
		}
		before := b.grades(plans[i-1])
		now = b.grades(plan)
		one := regrade{moved: now.moved(before)}
		if one.moved > 0 && informed(i) {
			one.look = !slices.ContainsFunc(seen, now.restores)
			seen = append(seen, before)
		}
		all[i] = one
	}
	if len(seen) > 0 && now.restores(seen[0]) {
		for i, one := range all {
			all[i] = regrade{moved: one.moved}
		}
	}
	return all
}

// Regraded gives the results that a regrade leads to their protocol, whether or not its plan is stored.
// The experiment is as it was before.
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
	draft, graded := e.Lab.view(after.Plan), slices.Clone(after.Trials)
	for i, t := range graded { // a dry run's records were never saved, and so do not say whose they are
		graded[i].Grading, graded[i].TaskDigest, graded[i].ArmDigest = after.Plan.Gradings[t.Task], draft.tasks[t.Task].digest, draft.arms[t.Arm].digest
	}
	after.Protocol = protocolOf(append(plans, after.Plan), after.Trials, gradeBook{e.Lab, [][]Trial{rows.trials, graded}})
	return after, nil
}
