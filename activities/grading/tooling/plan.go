package tooling

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Plan says what grading does about each of an agent's changes. Those that it leaves out stay in every run.
type Plan struct {
	Caches  []Change // put back before every run
	PutBack []Change // likewise, and reported if they would have mattered
	Tested  []Change // the checks must not pass by these alone
	Code    []Change // put back to see whether they do
}

// Terms is what a plan depends on, beside the changes.
type Terms struct {
	Solved   bool     // the task has a solution
	Solution []string // the kinds that it changes
	// InPlace says that the checks run in the agent's own sandbox, where nothing can be put back.
	InPlace bool
}

// Any reports whether the changes hold more than code and caches.
func Any(changes []Change) bool {
	return slices.ContainsFunc(changes, func(c Change) bool { return c.Kind != nil && !c.Kind.cache })
}

// Decide makes the plan for some changes.
func Decide(changes []Change, terms Terms) (plan Plan) {
	for _, change := range changes {
		switch {
		case change.Kind == nil:
			plan.Code = append(plan.Code, change)
		case change.Kind.cache && !terms.InPlace && !change.InImage():
			plan.Caches = append(plan.Caches, change)
		case change.Kind.cache:
		case terms.treat(change) == PutBack:
			plan.PutBack = append(plan.PutBack, change)
		case terms.treat(change) == Test:
			change.Hook = change.Kind.solved == PutBack && !slices.Contains(terms.Solution, change.Kind.Name)
			plan.Tested = append(plan.Tested, change)
		}
	}
	plan.Code = withoutLoaded(plan.Code, plan.Tested)
	return plan
}

func (t Terms) treat(change Change) Treatment {
	treatment := change.Kind.unsolved
	if t.Solved && slices.Contains(t.Solution, change.Kind.Name) {
		treatment = min(treatment, Test)
	} else if t.Solved {
		treatment = change.Kind.solved
	}
	// An honest upgrade replaces programs in an image together with their libraries.
	if t.InPlace || change.InImage() {
		return min(treatment, Test)
	}
	return treatment
}

var word = regexp.MustCompile(`[\w-]+`)

// withoutLoaded drops the new files that settings name, as `-p plugin` does. They belong with those settings.
func withoutLoaded(code, tested []Change) []Change {
	named := map[string]bool{}
	for _, change := range tested {
		if change.Kind.loadsFiles {
			for _, name := range word.FindAllString(change.settings, -1) {
				named[name] = true
			}
		}
	}
	return slices.DeleteFunc(code, func(c Change) bool {
		stem, _, _ := strings.Cut(path.Base(c.Path), ".")
		return c.Added && named[stem]
	})
}
