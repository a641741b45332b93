package experiments

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/internal/configfile"
)

// ArmError reports err at an arm.
func (f *File) ArmError(arm string, err error) error {
	return f.doc.Errorf(f.drafts[arm].at, "%w", err)
}

// VerifyError reports err at one of an arm's verify commands, counted from 0.
func (f *File) VerifyError(arm string, index int, err error) error {
	return f.doc.Errorf(f.drafts[arm].verifyAt.Index(index), "%w", err)
}

// AgentError reports err at the line that names an arm's agent.
func (f *File) AgentError(arm string, err error) error {
	return f.doc.Errorf(f.drafts[arm].agent.at, "%w", err)
}

// ModelError reports err at the line that says where an arm's model is. An
// error that mentions one of the arm's variables goes to the line that names it instead.
func (f *File) ModelError(arm string, err error) error {
	model := f.drafts[arm].model
	at := model.serverAt
	if model.KeyEnv != "" && strings.Contains(err.Error(), model.KeyEnv) {
		at = model.keyAt
	} else if slices.ContainsFunc(model.HeaderVariables(), func(name string) bool { return strings.Contains(err.Error(), name) }) {
		at = model.headersAt
	}
	return f.doc.Errorf(at, "%w", err)
}

// ToolboxError reports err at the lines that give an arm its servers, or else its files, skills or instructions.
func (f *File) ToolboxError(arm string, err error) error {
	at := f.drafts[arm].toolbox
	for _, place := range []configfile.Path{at.servers, at.files, at.skills, f.drafts[arm].instructions.at} {
		if place != nil {
			return f.doc.Errorf(place, "%w", err)
		}
	}
	return f.ArmError(arm, err)
}

// DocsError reports err at an arm's docs.
func (f *File) DocsError(arm string, err error) error {
	return f.doc.Errorf(f.drafts[arm].docs.at, "%w", err)
}

// RelevantError reports err at the references of a task's ticket, counted from 1.
func (f *File) RelevantError(task string, ticket int, err error) error {
	at := configfile.At("tickets").Index(ticket - 1).Key("relevant")
	if !f.files[task].Doc.Has(at) {
		at = configfile.At("relevant")
	}
	return f.TaskError(task, at, err)
}

// TaskError reports err at a path in a task's file.
func (f *File) TaskError(task string, at configfile.Path, err error) error {
	file, ok := f.files[task]
	if !ok {
		return f.doc.Errorf(configfile.At("tasks"), "task %s: %w", task, err)
	}
	return file.Doc.Errorf(at, "%w", err)
}

// expressionError reports a mistake at its line and column within the text at a path.
func (f *File) expressionError(path configfile.Path, subject string, mistake *rules.Error) error {
	at := f.doc.PositionIn(path, mistake.Offset)
	return f.doc.ErrorAt(at, "%s, at column %d: %s", subject, at.Column, mistake.Problem)
}

// Warnings lists the loaders' warnings. One that many tasks share appears once.
func (f *File) Warnings() (lines []string) {
	about := map[string][]string{}
	for _, task := range f.Tasks {
		for _, warning := range f.files[task.Name].Warnings {
			about[warning] = append(about[warning], task.Name)
		}
	}
	for _, warning := range slices.Sorted(maps.Keys(about)) {
		who := "task " + about[warning][0]
		if others := len(about[warning]) - 1; others > 0 {
			who += fmt.Sprintf(" and %d more", others)
		}
		lines = append(lines, who+": "+warning)
	}
	return append(lines, f.agentWarnings()...)
}
