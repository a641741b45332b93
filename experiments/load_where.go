package experiments

import (
	"math"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"

	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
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

var labels = []string{"floor", "ceiling", "informative", "too_few_runs"}

// historyUse finds how a condition uses history.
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
		if !slices.Contains(labels, v.Value) {
			h.badLabel = v
		}
	}
}

// readWhere selects tasks at once, unless that takes history. History goes by a
// task's content, so screenTasks must wait until the tasks are imported.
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
		return f.expressionError(yamlfile.At("where"), "where", mistake.Fix("use one of "+strings.Join(labels, ", ")))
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
		return f.doc.Errorf(yamlfile.At("where"), "where selects no task out of %d%s; loosen it or remove it", len(f.Tasks), hint)
	}
	f.Tasks = chosen
	return nil
}

func (f *File) whereError(err error) error {
	return f.expressionError(yamlfile.At("where"), "where", rules.Locate(err).Fix(whereFix))
}
