package experiments

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"

	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
)

// taskFacts is what a where condition can see of a task.
type taskFacts struct {
	Name     string   `expr:"name"`
	Suite    string   `expr:"suite"`
	Tags     []string `expr:"tags"`
	Tickets  int      `expr:"tickets"`
	Trials   int      `expr:"trials"`
	PassRate float64  `expr:"pass_rate"` // NaN when unknown, which is neither above, below nor equal to a number
	Label    string   `expr:"label"`
}

func factsOf(task tasks.Task, past TaskHistory) taskFacts {
	facts := taskFacts{
		Name: task.Name, Suite: task.Suite, Tags: task.Tags, Tickets: len(task.Tickets),
		Trials: past.Trials, PassRate: math.NaN(), Label: past.Label,
	}
	if past.PassRate != nil {
		facts.PassRate = *past.PassRate
	}
	return facts
}

const whereFix = `write a condition on name, suite, tags, tickets, trials, pass_rate or label, such as '"rails" in tags'`

var historyLabels = []string{"floor", "ceiling", "informative", "too_few_runs"}

// historyUse is an expr visitor that finds whether a condition depends on earlier trials.
type historyUse struct {
	used     bool
	badLabel *ast.StringNode // a misspelt label would quietly match nothing
}

func (h *historyUse) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		h.used = h.used || slices.Contains([]string{"trials", "pass_rate", "label"}, n.Value)
	case *ast.BinaryNode:
		if slices.Contains([]string{"==", "!=", "in"}, n.Operator) {
			h.checkLabel(n.Left, n.Right)
			h.checkLabel(n.Right, n.Left)
		}
	}
}

func (h *historyUse) checkLabel(subject, value ast.Node) {
	if name, ok := subject.(*ast.IdentifierNode); !ok || name.Value != "label" {
		return
	}
	switch v := value.(type) {
	case *ast.ArrayNode:
		for _, item := range v.Nodes {
			h.checkLabel(subject, item)
		}
	case *ast.StringNode:
		if !slices.Contains(historyLabels, v.Value) {
			h.badLabel = v
		}
	}
}

// readWhere selects the tasks now, unless the condition needs their history. History is looked up
// by a task's digest, so screenTasks does that selection after the tasks are imported.
func (f *File) readWhere(where string) error {
	if where == "" {
		return nil
	}
	var use historyUse
	var err error
	if f.where, err = expr.Compile(where, expr.Env(taskFacts{}), expr.AsBool(), expr.Patch(&use)); err != nil {
		return f.whereError(err)
	}
	if bad := use.badLabel; bad != nil {
		mistake := &rules.Error{Offset: bad.Location().From, Problem: "there is no label " + bad.String()}
		return f.expressionError(configfile.At("where"), "where", mistake.Fix("use one of "+strings.Join(historyLabels, ", ")))
	}
	if use.used {
		f.Screening = Screening{Where: strings.TrimSpace(where)}
		return nil
	}
	return f.selectTasks("")
}

func (f *File) selectTasks(hint string) error {
	var chosen []tasks.Task
	for _, task := range f.Tasks {
		holds, err := expr.Run(f.where, factsOf(task, f.Screening.Seen[task.Name]))
		if err != nil {
			return f.whereError(err)
		}
		if holds == true {
			chosen = append(chosen, task)
		}
	}
	if len(chosen) == 0 {
		return f.doc.Errorf(configfile.At("where"), "where selects no task out of %d%s; loosen it or remove it", len(f.Tasks), hint)
	}
	f.Tasks = chosen
	return nil
}

func (f *File) whereError(err error) error {
	return f.expressionError(configfile.At("where"), "where", rules.Locate(err).Fix(whereFix))
}

// screenTasks filters the tasks by their history: first by where, then by design.screen.
func (f *File) screenTasks(history History) error {
	if f.Screening.Where == "" && !f.Design.Screen {
		return nil
	}
	if err := f.loadHistory(history); err != nil {
		return err
	}
	listed := f.TaskNames()
	if f.Screening.Where != "" {
		if err := f.selectTasks(" (`nightlab tasks` shows their history)"); err != nil {
			return err
		}
	}
	if f.Design.Screen {
		if err := f.dropUninformative(); err != nil {
			return err
		}
	}
	kept := f.TaskNames()
	for _, name := range listed {
		if _, found := slices.BinarySearch(kept, name); !found {
			f.Screening.LeftOut = append(f.Screening.LeftOut, name)
		}
	}
	return nil
}

// loadHistory gives each task the history that it had when the experiment first included it.
func (f *File) loadHistory(history History) error {
	stored, err := history.Stored(f.Name)
	if err != nil {
		return err
	}
	if stored.Screening.Where == f.Screening.Where {
		f.Screening.Seen = stored.Screening.Seen
	}
	if !slices.ContainsFunc(f.Tasks, func(task tasks.Task) bool { return f.Screening.Seen[task.Name].Label == "" }) {
		return nil
	}
	current, err := history.Tasks(f.Experiment)
	if err != nil {
		return err
	}
	maps.Copy(current, f.Screening.Seen)
	f.Screening.Seen = current
	return nil
}

func (f *File) dropUninformative() error {
	var kept []tasks.Task
	for _, task := range f.Tasks {
		if label := f.Screening.Seen[task.Name].Label; label == "floor" || label == "ceiling" {
			f.Screening.Uninformative = append(f.Screening.Uninformative, task.Name)
		} else {
			kept = append(kept, task)
		}
	}
	if len(kept) == 0 {
		return f.doc.Errorf(configfile.At("design", "screen"),
			"screening leaves no task: history puts all %d at the floor or the ceiling (`nightlab tasks` shows it); add tasks, or remove screen", len(f.Tasks))
	}
	f.Tasks = kept
	return nil
}
