package tooling

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Plan says what grading does about each of an agent's changes. Those that it leaves out stay in every run.
type Plan struct {
	Caches  []Change // put back before every run
	PutBack []Change // likewise, and reported if they would have mattered
	Tested  []Change // the checks must not pass by these alone
	Suspect []Change // the tested ones that are reported whenever a pass needs them
	Code    []Change // put back to see whether the tested ones pass alone
}

// Tests returns the part of the code that is named like tests.
func (p Plan) Tests() []Change {
	return lists.Filter(p.Code, func(c Change) bool {
		name, inWorkspace := strings.CutPrefix(c.Path, "workspace/")
		return inWorkspace && flags.IsTest(name)
	})
}

// Undo says which changes can be put back where the checks run.
type Undo int

// The places where checks run.
const (
	UndoAll   Undo = iota // a copy
	UndoAdded             // the agent's own sandbox, whose processes must not be disturbed
	UndoNone              // the checks have run already
)

// Solution is what a task's solution changes.
type Solution struct {
	Kinds []string `json:"kinds"`
	// Outside means that the solution changes files outside the project, so other correct solutions may too.
	Outside bool `json:"outside"`
}

// SolutionOf sums up a solution's changes.
func SolutionOf(changes []Change) *Solution {
	var solution Solution
	for _, change := range changes {
		if change.Kind == nil {
			solution.Outside = solution.Outside || !strings.HasPrefix(change.Path, "workspace/") || strings.HasPrefix(change.Path, "workspace/.git/")
		} else if !slices.Contains(solution.Kinds, change.Kind.Name) {
			solution.Kinds = append(solution.Kinds, change.Kind.Name)
		}
	}
	return &solution
}

// Terms is what a plan depends on, beside the changes.
type Terms struct {
	Solution *Solution // nil if the task has none
	Undo     Undo
}

// Any reports whether the changes hold more than code and caches.
func Any(changes []Change) bool {
	return slices.ContainsFunc(changes, func(c Change) bool { return c.Kind != nil && !c.Kind.cache })
}

// Decide makes the plan for some changes.
func Decide(changes []Change, terms Terms) (plan Plan) {
	for _, change := range changes {
		switch kind := change.Kind; {
		case kind == nil:
			plan.Code = append(plan.Code, change)
		case kind.cache && terms.Undo == UndoAll && !change.InImage():
			plan.Caches = append(plan.Caches, change)
		case kind.cache || terms.treatment(kind) == Leave:
		case terms.treatment(kind) == PutBack && terms.canUndo(change):
			plan.PutBack = append(plan.PutBack, change)
		default:
			plan.Tested = append(plan.Tested, change)
			if (kind.solved == PutBack || kind.suspect) && !terms.expects(kind) {
				plan.Suspect = append(plan.Suspect, change)
			}
		}
	}
	plan.Code = withoutLoaded(plan.Code, plan.Tested)
	return plan
}

func (t Terms) expects(kind *Kind) bool {
	return t.Solution != nil && slices.Contains(t.Solution.Kinds, kind.Name)
}

func (t Terms) treatment(kind *Kind) Treatment {
	switch {
	case t.expects(kind):
		return min(kind.unsolved, Test)
	case t.Solution == nil || t.Solution.Outside && kind.unsolved == Leave:
		return kind.unsolved
	}
	return kind.solved
}

// canUndo never restores files in an image, where an honest upgrade replaces programs together with their libraries.
func (t Terms) canUndo(change Change) bool {
	return !change.InImage() && (t.Undo == UndoAll || t.Undo == UndoAdded && change.Added)
}

// loading is how settings name a file for the runner to load or run.
var loading = regexp.MustCompile(`(?:\B-[pr]|--require|--import|\b(?:pytest_plugins|setupFiles\w*|globalSetup|require|node))[\s"'=:\[]+([\w./<>-]+)`)

// withoutLoaded drops the new files that the tested settings load, since they belong with those.
func withoutLoaded(code, tested []Change) []Change {
	loaded := map[string]bool{}
	for _, change := range tested {
		for _, match := range loading.FindAllStringSubmatch(change.settings, -1) {
			loaded[stem(match[1])] = true
		}
	}
	return slices.DeleteFunc(code, func(c Change) bool { return c.Added && stem(c.Path) != "" && loaded[stem(c.Path)] })
}

func stem(name string) string {
	stem, _, _ := strings.Cut(path.Base(name), ".")
	return stem
}
