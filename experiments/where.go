package experiments

import (
	"github.com/expr-lang/expr"

	"github.com/nightlab-dev/nightlab/experiments/rules"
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
	return f.expressionError(yamlfile.At("where"), "where", rules.Locate(err).Fix(whereFix))
}

// expressionError places a mistake at its line and column within the text at a path.
func (f *File) expressionError(path yamlfile.Path, subject string, mistake *rules.Error) error {
	at := f.doc.PositionIn(path, mistake.Offset)
	return f.doc.ErrorAt(at, "%s, at column %d: %s", subject, at.Column, mistake.Problem)
}
