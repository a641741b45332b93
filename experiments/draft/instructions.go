package draft

import (
	"context"
	_ "embed" // the template
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
)

var (
	//go:embed instructions.yaml.tmpl
	instructionsText     string
	instructionsTemplate = template.Must(template.New("experiment").Funcs(helpers).Parse(instructionsText))
)

// CandidateFile holds the instructions that are tried when the repository has none.
const CandidateFile = "candidate.md"

// WriteExperiment gives dir an experiment that compares the instruction files of a commit with none, unless it has
// an experiment. A commit without such files gets a candidate that names the given test commands.
func (r Repository) WriteExperiment(ctx context.Context, dir, hash, model string, testCommands []string) (warning string, err error) {
	t, err := r.tree(ctx, hash)
	if err != nil {
		return "", err
	}
	fields := struct{ Name, Model, Present, Candidate string }{Name: strings.Trim(notInASlug.ReplaceAllString(strings.ToLower(filepath.Base(r.Root))+"-instructions", "-"), "-"), Model: model}
	if slices.ContainsFunc([]string{"AGENTS.md", "CLAUDE.md"}, t.has) {
		fields.Present = hash
	} else {
		fields.Candidate = CandidateFile
	}
	var text strings.Builder
	if err := instructionsTemplate.Execute(&text, fields); err != nil {
		return "", err
	}
	if fields.Candidate != "" {
		candidate := "# Working here\n\nAdd a test for each change, and run the tests before you finish:\n\n```sh\n" + strings.Join(testCommands, "\n") + "\n```\n"
		if err := create(filepath.Join(dir, CandidateFile), candidate); err != nil && !errors.Is(err, fs.ErrExist) {
			return "", err
		}
	}
	return ensureExperiment(dir, text.String())
}
