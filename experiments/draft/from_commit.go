package draft

import (
	"context"
	_ "embed" // the experiment
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/process"
)

//go:embed experiment.yaml
var provingExperiment string

// Draft says what was written.
type Draft struct {
	TaskFile string
	// Tests and Solved count the changed files that went to the checks and to the solution.
	Tests, Solved int
	// Warnings say what the user must still fix by hand.
	Warnings []string
}

// FromCommit writes an unproved task under dir. It adds an experiment file if dir has none, and overwrites nothing.
func FromCommit(ctx context.Context, c *Commit, dir string) (Draft, error) {
	task, err := New(ctx, Own, c)
	if err != nil {
		return Draft{}, err
	}
	taskDir, ticket := filepath.Join(dir, "tasks", task.Name), task.Tickets[0]
	if hostpath.ExistsOrIsLink(taskDir) {
		return Draft{}, badinput.Errorf("%s exists already; remove it to draft this commit again, or name another folder", taskDir)
	}
	// Only a run could tell which of the other tests pass, so those are left to the suite's flag.
	ticket.Checks = slices.DeleteFunc(ticket.Checks, func(check Check) bool { return check.Others })
	description, err := task.describeAlone(ctx)
	if err != nil {
		return Draft{}, err
	}
	ticket.Prompt, ticket.Note = description.Ticket(), "Make sure that this says what is wanted, and not how it was done."
	if err := task.Write(taskDir); err != nil {
		return Draft{}, errors.Join(badinput.Errorf("%w; name a folder that you can write to", err), os.RemoveAll(taskDir))
	}
	unlisted, err := ensureExperiment(dir, provingExperiment)
	return Draft{
		TaskFile: filepath.Join(taskDir, tasks.FileName), Tests: len(c.tests), Solved: len(c.rest),
		Warnings: slices.DeleteFunc(append(ticket.warnings(), unlisted), func(warning string) bool { return warning == "" }),
	}, err
}

// describeAlone describes the first ticket where there is no lab to hold the starting files.
func (t *Task) describeAlone(ctx context.Context) (_ Description, err error) {
	dir, err := os.MkdirTemp("", process.ScratchPrefix())
	if err != nil {
		return Description{}, err
	}
	defer func() { err = errors.Join(err, filetree.RemoveAll(dir)) }()
	store, err := filetree.Open(dir)
	if err != nil {
		return Description{}, err
	}
	start, err := store.Import(ctx, filetree.Source{Git: t.repository.Root, Rev: t.Parent})
	if err != nil {
		return Description{}, err
	}
	return t.Describe(ctx, 0, store, start)
}

func (t *Ticket) warnings() (warnings []string) {
	c := t.Commit
	if c.merge {
		warnings = append(warnings, fmt.Sprintf("%s is a merge, so the task is all that it brought to its first parent, %s", Short(c.hash), Short(c.parent)))
	}
	for _, submodule := range c.submodules {
		warnings = append(warnings, fmt.Sprintf("the solution leaves out the change to the submodule %q, which a patch cannot make", submodule.path))
	}
	for _, check := range t.Checks {
		if check.WhyNoReport == unknownRunner {
			warnings = append(warnings, unknownRunner+"; replace the placeholder under checks, which `nightlab check` refuses")
		} else if check.WhyNoReport != "" {
			warnings = append(warnings, fmt.Sprintf(
				`the check %q has no report, because %s; code that exits 0 before the tests run would pass it, so add "report:" if the runner can write one`,
				check.Name, check.WhyNoReport))
		}
	}
	return warnings
}
