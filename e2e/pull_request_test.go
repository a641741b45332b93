package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/render"
)

// recipe is the workflow in the manual's page on pull requests.
func recipe(t *testing.T) string {
	t.Helper()
	page, err := readPage("../docs/pull-requests.md")
	require.NoError(t, err)
	at := slices.IndexFunc(page.blocks, func(block codeBlock) bool { return strings.Contains(block.text, "\njobs:\n") })
	require.GreaterOrEqual(t, at, 0, "the page has no workflow")
	return page.blocks[at].text
}

// recipeScripts gives the script of each step, by the step's name.
func recipeScripts(t *testing.T) map[string]string {
	t.Helper()
	var workflow struct {
		Jobs map[string]struct{ Steps []struct{ Name, Run string } }
	}
	require.NoError(t, yaml.Unmarshal([]byte(recipe(t)), &workflow))
	scripts := map[string]string{}
	for _, step := range workflow.Jobs["compare"].Steps {
		require.NotContains(t, step.Run, "${{", "an expression in a script can inject commands")
		scripts[step.Name] = step.Run
	}
	return scripts
}

func TestThePullRequestRecipePassesActionlint(t *testing.T) {
	program, err := exec.LookPath("actionlint")
	need(t, err)
	lint := exec.CommandContext(t.Context(), program, "-")
	lint.Dir, lint.Stdin = t.TempDir(), strings.NewReader(recipe(t))
	complaints, err := lint.CombinedOutput()
	require.NoError(t, err, "%s", complaints)
}

// fakeGH holds one comment, with the id 77, and logs how it was written.
const fakeGH = `#!/bin/bash
if [ "$2" = --paginate ]; then
	[ ! -f posted ] || echo 77
else
	echo "$4 $5" >> requests
	cp "${7#body=@}" posted
fi
`

func TestThePullRequestRecipeFollowsEachPush(t *testing.T) {
	const experiment = "evals/agents-md.yaml"
	p := newProject(t, files{
		experiment: "{{common}}\nattempts: 4\narms: {control: {}, proposed: {prompt: {append: First wording.}}}",
		"bin/gh":   fakeGH,
		"model.yaml": `
behaviours:
  - {when: {ticket: First wording.}, steps: [say: Done.]}
  - {when: {ticket: Second wording.}, steps: [bash: touch done, say: Done.]}
  - {when: {ticket: Hard.}, steps: [say: Done.]}
  - steps: [bash: touch done, say: Done.]
`,
	})
	for _, task := range []string{"Easy", "Simple", "Plain", "Light", "Hard"} {
		p.write(files{"evals/tasks/" + task + "/task.yaml": "tickets: [{prompt: " + task + "., checks: [{name: done, run: test -f done}]}]"})
	}
	require.NoError(t, os.Chmod(p.path("bin/gh"), 0o755))
	p.env = append(p.env, "PATH="+p.path("bin")+":"+filepath.Dir(binary)+":"+os.Getenv("PATH"), "PR=5", "GITHUB_REPOSITORY=o/r", "RUNNER_TEMP="+t.TempDir())
	scripts := recipeScripts(t)
	require.Contains(t, scripts["Comment"], render.CommentMarker)
	push := func(name string, gate int) string {
		p.env = append(p.env, "NAME="+name)
		step := func(name string) *process { return p.launch("bash", "-eo", "pipefail", "-c", scripts[name]) }
		step("Run").exits(0)
		step("Comment").exits(0)
		step("Gate").exits(gate)
		p.remove(".nightlab/local") // which the recipe does not keep
		return p.read(p.path("posted"))
	}

	p.golden("first push", paragraphsWith(push("pr-5-a", 4), "<!--", "**", "Experiment"))
	p.edit(experiment, "First", "Second")
	p.nightlab("run", experiment, "--name", "pr-5-a").exits(2)
	require.NotContains(t, push("pr-5-b", 0), "Try 2")
	require.Contains(t, push("pr-5-c", 0), "Try 2 at these two arms")

	calls := p.model.count()
	push("pr-5-c", 0)
	require.Equal(t, calls, p.model.count())
	require.Equal(t, "POST repos/o/r/issues/5/comments\n"+strings.Repeat("PATCH repos/o/r/issues/comments/77\n", 3), p.read(p.path("requests")))
}

func TestAFileTakesAnotherName(t *testing.T) {
	p := newProject(t, soundProject.with(files{
		"experiment.yaml": "tasks: [tasks/*]\nmodel: {api: scripted, script: model.yaml}\nname: own\nattempts: 1\narms: {control: {prompt: {append: Be brief.}}}",
		"model.yaml":      "behaviours: [steps: [bash: touch one two, say: Done.]]",
	}))
	require.Contains(t, p.nightlab("check", "experiment.yaml", "--name", "given").exits(0).stdout, "given is ready to run")
	p.run(0, "--name", "given")
	require.Equal(t, "given", p.report().Experiment)
	p.nightlab("regrade", "experiment.yaml", "--name", "given").exits(0)

	p.edit("experiment.yaml", "Be brief.", "Be quick.")
	p.nightlab("plan", "experiment.yaml", "--name", "given").exits(2)
	p.nightlab("plan", "experiment.yaml", "--name", "next").exits(0)

	for _, line := range []string{
		"run experiment.yaml --name=", "run experiment.yaml --name ../up", "run experiment.yaml experiment.yaml --name one",
		"regrade given", "report --format comment --full",
	} {
		p.golden(line, p.nightlab(strings.Fields(line)...).exits(2).failure())
	}
}
