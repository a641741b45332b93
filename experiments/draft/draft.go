// Package draft turns a commit into a task: its parent is the workspace, its
// tests are the checks, and its other changes are the solution.
package draft

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/schemas"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// Draft says what was written.
type Draft struct {
	TaskFile, ExperimentFile string
	// Tests and Solved count the changed files that went to the checks and to the solution.
	Tests, Solved int
	// Warnings say what the user must still fix by hand.
	Warnings []string
}

// FromCommit drafts a task under dir from a commit of the repository that contains the
// folder from. It adds an experiment file if dir has none, and overwrites nothing.
func FromCommit(ctx context.Context, from, rev, dir string) (Draft, error) {
	c, err := readCommit(ctx, from, rev)
	if err != nil {
		return Draft{}, err
	}
	solution, err := c.solution(ctx)
	if err != nil {
		return Draft{}, err
	}
	projects, err := c.projects(ctx)
	if err != nil {
		return Draft{}, err
	}
	checks, err := checksOf(projects)
	if err != nil {
		return Draft{}, err
	}
	checkFiles, err := c.checkFiles(ctx, projects)
	if err != nil {
		return Draft{}, err
	}
	maps.Copy(checkFiles, checks.reporters)
	taskDir, file := filepath.Join(dir, "tasks", c.taskName()), c.taskFile(projects, checks.list)
	drafted := Draft{
		TaskFile: filepath.Join(taskDir, tasks.FileName), ExperimentFile: filepath.Join(dir, "experiment.yaml"),
		Tests: len(c.tests), Solved: len(c.rest), Warnings: append(c.warnings(projects), checks.warnings...),
	}
	if err := makeNewDir(taskDir); err != nil {
		return Draft{}, err
	}
	if err := errors.Join(writeTask(taskDir, c.root, file, solution, checkFiles), drafted.ensureExperiment(), ensureSchemas(dir, schemas.Experiment, schemas.Task)); err != nil {
		return Draft{}, errors.Join(err, os.RemoveAll(taskDir))
	}
	return drafted, nil
}

func (c *commit) warnings(projects []project) (warnings []string) {
	if c.merge {
		warnings = append(warnings, fmt.Sprintf("%s is a merge, so the task is all that it brought to its first parent, %s", c.short(), c.parent[:7]))
	}
	for _, submodule := range c.submodules {
		warnings = append(warnings, fmt.Sprintf("the solution leaves out the change to the submodule %q, which a patch cannot make", submodule.path))
	}
	for _, changed := range c.rest {
		if slices.ContainsFunc(projects, func(p project) bool {
			return p.dir == path.Dir(changed.path) && slices.Contains(p.manifests, path.Base(changed.path))
		}) {
			warnings = append(warnings, fmt.Sprintf("the commit changes %q, but setup installs the parent's dependencies; add any new ones to setup, since agents and checks have no network", changed.path))
		}
	}
	return warnings
}

// makeNewDir makes a folder that must not exist yet.
func makeNewDir(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return badinput.Errorf("%w; name a folder that you can write to", err)
	}
	err := os.Mkdir(dir, 0o755)
	if errors.Is(err, fs.ErrExist) {
		return badinput.Errorf("%s exists already; remove it to draft this commit again, or name another folder", dir)
	}
	return err
}

func writeTask(dir, repository string, file taskFile, solution string, checks map[string]string) (err error) {
	if file.Repository, err = relativePath(repository, dir); err != nil {
		return err
	}
	var text strings.Builder
	if err := taskTemplate.Execute(&text, file); err != nil {
		return err
	}
	for name, content := range checks {
		if err := create(filepath.Join(dir, "checks", name), content); err != nil {
			return err
		}
	}
	pointed := schemas.Task.AddTo(path.Join("tasks", filepath.Base(dir), tasks.FileName), text.String())
	return errors.Join(create(filepath.Join(dir, "solutions", "1.patch"), solution), create(filepath.Join(dir, tasks.FileName), pointed))
}

// relativePath returns the path from a folder to the repository. Task files resolve ".." without
// following links, so the path between the real folders is used only if it also works that way.
func relativePath(repository, from string) (string, error) {
	from, err := filepath.Abs(from)
	if err != nil {
		return "", err
	}
	resolved, err := realPath(from)
	if err != nil {
		return "", err
	}
	relative, err := filepath.Rel(resolved, repository)
	if reached, _ := realPath(filepath.Join(from, relative)); reached == repository {
		return relative, err
	}
	return filepath.Rel(from, repository)
}

func (d *Draft) ensureExperiment() error {
	err := create(d.ExperimentFile, schemas.Experiment.AddTo(filepath.Base(d.ExperimentFile), experimentText))
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	text, err := os.ReadFile(d.ExperimentFile)
	if !strings.Contains(string(text), "tasks/*") {
		d.Warnings = append(d.Warnings, fmt.Sprintf(`%s was left as it is; add tasks/* to its "tasks"`, d.ExperimentFile))
	}
	return err
}

// create writes a file that must not exist yet.
func create(name, content string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}
