package experiments

import (
	"errors"

	"github.com/expr-lang/expr"
	exprfile "github.com/expr-lang/expr/file"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// taskFacts is what a where condition can see of a task.
type taskFacts struct {
	Name    string   `expr:"name"`
	Suite   string   `expr:"suite"`
	Tags    []string `expr:"tags"`
	Tickets int      `expr:"tickets"`
}

const whereFix = `write a condition on name, suite, tags or tickets, such as '"rails" in tags'`

func (f *File) selectTasks(where string) error {
	if where == "" {
		return nil
	}
	program, err := expr.Compile(where, expr.Env(taskFacts{}), expr.AsBool())
	if err != nil {
		return f.whereError(err)
	}
	var chosen []tasks.Task
	for _, task := range f.Tasks {
		holds, err := expr.Run(program, taskFacts{Name: task.Name, Suite: task.Suite, Tags: task.Tags, Tickets: len(task.Tickets)})
		if err != nil {
			return f.whereError(err)
		}
		if holds == true {
			chosen = append(chosen, task)
		}
	}
	if len(chosen) == 0 {
		return f.doc.Errorf(yamlfile.At("where"), "where selects no task out of %d; loosen it or remove it", len(f.Tasks))
	}
	f.Tasks = chosen
	return nil
}

func (f *File) whereError(err error) error {
	offset, problem := 0, "this is not true or false"
	if located, ok := errors.AsType[*exprfile.Error](err); ok {
		offset, problem = located.From, located.Message
	}
	at := f.doc.PositionIn(yamlfile.At("where"), offset)
	return f.doc.ErrorAt(at, "where, at column %d: %s; %s", at.Column, problem, whereFix)
}
