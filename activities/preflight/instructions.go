package preflight

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/instructions"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// instructionWarnings finds the comparisons of instruction files that would not be what they seem.
// They hold for many tasks alike, so they are all given with the first.
func (e *taskInspection) instructionWarnings() ([]Finding, error) {
	if e.depth != full || e.task.Name != e.Experiment.Tasks[0].Name {
		return nil, nil
	}
	findings, err := e.keptInstructions()
	if err != nil {
		return nil, err
	}
	for _, arm := range e.Experiment.Settings() {
		missing, err := e.inWorkspaces(func(task tasks.Task) ([]string, error) { return e.missingImports(arm, task) })
		if err != nil {
			return nil, err
		}
		if missing != "" {
			findings = append(findings, Finding{
				Status: Warn, Kind: Toolbox, Arms: []string{arm.Name}, Message: "its instructions import what the workspace will lack: " + missing,
				Fix: "put that text in the instructions, or give the arm the file with files",
			})
		}
	}
	return findings, nil
}

// keptInstructions warns of an arm that keeps the workspace's own files, and so is not the arm without instructions that it seems.
func (i Inspection) keptInstructions() (findings []Finding, err error) {
	arms := lists.Filter(i.Experiment.Settings(), func(arm experiments.Arm) bool { return arm.Agent.UsesModel() })
	usesFiles := func(arm experiments.Arm) bool { return len(arm.Toolbox.InstructionFiles()) > 0 }
	usesKey := func(arm experiments.Arm) bool { return arm.Instructions.RemoveExisting }
	byFiles, byKey := slices.IndexFunc(arms, usesFiles), slices.IndexFunc(arms, usesKey)
	if byFiles < 0 && byKey < 0 {
		return nil, nil
	}
	kept, err := i.inWorkspaces(func(task tasks.Task) ([]string, error) { return instructions.Find(i.Lab.Files, task.Workspace, nil) })
	if kept == "" {
		return nil, err
	}
	for _, arm := range arms {
		finding := Finding{Status: Warn, Kind: Toolbox, Arms: []string{arm.Name}, Message: "it keeps the workspace's own instructions: " + kept}
		switch {
		case usesKey(arm) || usesFiles(arm):
			continue
		case byFiles >= 0:
			finding.Message += "; so arm " + arms[byFiles].Name + " is compared with those, not with none"
			finding.Fix = `write "instructions: none" to remove them, or "instructions: {git: REV}" to compare with them`
		case arm.Adapter().Instructions == "":
			finding.Message += "; but its agent does not load them by itself"
			finding.Fix = `write "instructions: {git: REV}" to put them in its prompt, or "instructions: none" to remove them`
		default:
			continue
		}
		findings = append(findings, finding)
	}
	return findings, nil
}

// missingImports lists the files that an arm's instructions import, and that its agent will not find.
func (i Inspection) missingImports(arm experiments.Arm, task tasks.Task) (missing []string, err error) {
	if task.Workspace == "" && task.Container.HasImage() {
		return nil, nil // the files are the image's
	}
	given, err := arm.Instructions.Files.Within(i.Lab.Files, task.Workspace)
	if err != nil {
		return nil, err
	}
	for name := range given {
		for _, imported := range given.Imports(name) {
			_, err := i.Lab.Files.Lookup(task.Workspace, imported)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			if given[imported] == "" && !arm.Toolbox.HasFile(imported) && (err != nil || instructions.IsFile(imported)) {
				missing = append(missing, imported)
			}
		}
	}
	return missing, nil
}

// inWorkspaces describes the paths that find gives for any task. It is empty if there are none.
func (i Inspection) inWorkspaces(find func(tasks.Task) ([]string, error)) (string, error) {
	var paths []string
	affected := 0
	for _, task := range i.Experiment.Tasks {
		found, err := find(task)
		if err != nil {
			return "", err
		}
		if len(found) > 0 {
			paths, affected = append(paths, found...), affected+1
		}
	}
	if affected == 0 {
		return "", nil
	}
	slices.Sort(paths)
	const most = 5
	if paths = slices.Compact(paths); len(paths) > most {
		paths = append(paths[:most], fmt.Sprintf("and %d more", len(paths)-most))
	}
	return fmt.Sprintf("%s (in %d of %d tasks)", strings.Join(paths, ", "), affected, len(i.Experiment.Tasks)), nil
}
