package e2e

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// lookAround prints the instruction files, then all of their text that git gives, then what git takes for changes.
const lookAround = `git checkout -q . && echo $(find . -name '[AC]*.md' | LC_ALL=C sort) / $(git log --all --reflog -p | grep -o '[a-z]* rule' | sort -u) / $(git status --short)`

// withInstructions is a repository whose AGENTS.md has the old rule in the tasks' commit, and the new one at HEAD.
func withInstructions(t *testing.T, settings, task, model string) *project {
	t.Helper()
	t.Parallel()
	p := newProject(t, files{
		"AGENTS.md": "The old rule.\n", "lib/AGENTS.md": "The nested rule.\n", "lib/code": "code\n", ".gitignore": "deps/\n",
	})
	require.NoError(t, os.Symlink("AGENTS.md", p.path("CLAUDE.md")))
	p.shell("git init -q && git add -A && git commit -qm old && git tag old")
	p.write(files{"AGENTS.md": "The new rule.\n", "later/AGENTS.md": "The later rule.\n"})
	p.shell("git add -A && git commit -qm new")
	p.write(files{
		"experiment.yaml":     "{{common}}\nattempts: 1\n" + settings,
		"candidate.md":        "The candidate rule.\n",
		"tasks/fix/task.yaml": "workspace: {git: ../.., rev: old}\n" + task,
		"model.yaml":          "behaviours:" + model,
	})
	return p
}

func (p *project) shell(script string) {
	p.t.Helper()
	command := exec.Command("bash", "-ec", script)
	command.Dir = p.dir
	command.Env = append([]string{"GIT_AUTHOR_NAME=t", "GIT_COMMITTER_NAME=t", "EMAIL=t@example.com"}, p.env...)
	said, err := command.CombinedOutput()
	require.NoError(p.t, err, "%s", said)
}

// The check passes only if the files and the first commit are as the task had them.
const untouchedTask = `
setup: ["mkdir deps; echo theirs > deps/AGENTS.md; git tag -am one v1; git rev-parse HEAD v1 > ~/first"]
scope: [done]
tickets:
  - prompt: Fix it.
    solution: fix.patch
    checks:
      - name: done
        run: test -e done && test -L CLAUDE.md && grep -q old AGENTS.md && test -z "$(git status --short -- '*.md')" && git rev-parse HEAD v1 | cmp - ~/first`

const fixPatch = "--- /dev/null\n+++ b/done\n@@ -0,0 +1 @@\n+done\n"

func TestInstructionsReplaceTheWorkspacesOwn(t *testing.T) {
	p := withInstructions(t, `
arms:
  control: {instructions: none}
  present: {instructions: {git: HEAD}, verify: [grep -q new AGENTS.md]}
  candidate: {instructions: candidate.md}
  kept: {}`, untouchedTask, `
  - steps:
      - bash: |
          `+lookAround+`
      - bash: git describe; touch done`)
	p.write(files{"tasks/fix/fix.patch": fixPatch})
	p.run(0)
	for arm, want := range map[string]struct{ seen, prompt string }{
		"control":   {"./deps/AGENTS.md / /", ""},
		"present":   {"./AGENTS.md ./CLAUDE.md ./deps/AGENTS.md ./lib/AGENTS.md / nested rule new rule /", "The new rule."},
		"candidate": {"./AGENTS.md ./deps/AGENTS.md / candidate rule /", "The candidate rule."},
		"kept":      {"./AGENTS.md ./CLAUDE.md ./deps/AGENTS.md ./lib/AGENTS.md / nested rule old rule /", ""},
	} {
		trial := p.show("experiment/fix/" + arm + "/1")
		require.Equal(t, []string{want.seen, "v1"}, outputs(trial.Tickets[0]), arm)
		_, prompt, _ := strings.Cut(trial.Tickets[0].Transcript.System, "reads:\n\n")
		require.Equal(t, want.prompt, prompt, arm)
		require.Equal(t, 1.0, *trial.Result.Score, arm)
		require.Equal(t, []int{1, 1}, []int{*trial.Result.Edits, trial.Result.Diff.Files}, arm)
		require.Empty(t, trial.Result.Flags, arm)
	}
	uses := p.report().Toolbox
	require.Len(t, uses, 2)
	require.Equal(t, []int{1, 1}, []int{uses[0].Used, uses[1].Used})

	p.edit("tasks/fix/task.yaml", "test -e done", "test -f done")
	p.nightlab("regrade", "experiment").exits(0)
	require.Equal(t, 1.0, *p.show("experiment/fix/control/1").Result.Score)

	p.edit("tasks/fix/task.yaml", "rev: old", "rev: HEAD")
	p.edit("candidate.md", "candidate", "edited")
	p.golden("edited", p.run(2).failure())
}

func TestInstructionsLastThroughCommitsKillsAndForks(t *testing.T) {
	p := withInstructions(t, `
design: {fork: true}
instructions: none
arms:
  control: {}
  late: {from_ticket: 2, instructions: {git: HEAD}}
  nudged: {rules: [{name: nudge, when: ticket == 2 && turn == 1, say: Go on.}]}`, `
tickets:
  - {prompt: First., checks: [{name: one, run: 'test ! -e lib && git show HEAD:AGENTS.md | grep -q old && git log | grep -q work'}]}
  - {prompt: Second., checks: [{name: two, run: test -e two && grep -q old AGENTS.md}]}`, `
  - {when: {ticket: First.}, steps: [bash: "rm -r lib; echo mine > AGENTS.md; git add -A; git commit -qm work"]}
  - steps:
      - bash: "{{gate}} middle"
      - bash: |
          `+lookAround+`
      - bash: git log --format=%s; touch two`)
	p.stopAt(p.shut("middle"), syscall.SIGKILL)
	p.run(0)
	for arm, seen := range map[string]string{"control": "/ /", "nudged": "/ /", "late": "./AGENTS.md ./CLAUDE.md / new rule /"} {
		trial := p.show("experiment/fix/" + arm + "/1")
		require.Equal(t, []string{seen, "work\nInitial commit"}, outputs(trial.Tickets[1])[1:], arm)
		require.Equal(t, 1.0, *trial.Result.Score, arm)
	}
	p.golden("fork", p.nightlab("fork", "experiment/fix/control/1", "--at-ticket", "2", "--at-turn", "1", "--arm", "late").exits(2).failure())
}

func TestInstructionsLeaveASolutionAloneAndReachAnOutsideAgent(t *testing.T) {
	p := withInstructions(t, `
instructions: candidate.md
arms:
  control: {agent: oracle}
  outside: {agent: {command: [./tiny, '{{prompt}}'], forget: [.tiny-*]}}`, untouchedTask, `
  - steps: [bash: grep -q candidate AGENTS.md && test ! -e lib/AGENTS.md && touch done]`)
	p.edit("tasks/fix/task.yaml", `git status --short -- '*.md'`, "git status --short CLAUDE.md")
	p.write(files{"tasks/fix/fix.patch": fixPatch + "--- a/AGENTS.md\n+++ b/AGENTS.md\n@@ -1 +1,2 @@\n The old rule.\n+More.\n"})
	program, err := tinyAgent()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(program, p.path("tiny")))
	p.run(0)
	require.Equal(t, map[string]float64{"fix/control/1": 1, "fix/outside/1": 1}, p.trials().scores())
	require.Equal(t, []string{"instructions"}, p.show("experiment/fix/outside/1").Result.Delivered)
}

// Setup's commit stands in for a repository that came with an image.
func TestInstructionsKeepAHistoryThatIsNotNightlabs(t *testing.T) {
	p := withInstructions(t, "arms: {control: {instructions: candidate.md}}", "", `
  - steps: [bash: "git checkout -q .; cat AGENTS.md; ls; git status --short; git rev-parse HEAD | cmp - ~/first; touch done"]`)
	p.write(files{"tasks/fix/task.yaml": `
setup: ["echo old > AGENTS.md; echo old > CLAUDE.md; touch code; git add -A; git commit -qm own; git rev-parse HEAD > ~/first"]
tickets: [{prompt: Fix it., checks: [{name: done, run: 'grep -q old CLAUDE.md && [ "$(git status --short)" = "?? done" ]'}]}]`})
	p.run(0)
	trial := p.show("experiment/fix/control/1")
	require.Equal(t, []string{"The candidate rule.\nAGENTS.md\ncode"}, outputs(trial.Tickets[0]))
	require.Equal(t, 1.0, *trial.Result.Score)
}

func TestInstructionsAreShownAndQuestionedByCheck(t *testing.T) {
	p := withInstructions(t, `
arms:
  control: {}
  given: {files: {AGENTS.md: candidate.md}}
  importing: {instructions: imports.md}`, untouchedTask, "\n  - steps: [say: Done.]")
	p.edit("experiment.yaml", p.fill("{{common}}"), "tasks: [tasks/*]\nmodel: {api: scripted, script: model.yaml}")
	p.write(files{"tasks/fix/fix.patch": fixPatch, "imports.md": "See @docs/style.md\n"})
	p.golden("files", p.nightlab("check", "experiment.yaml").exits(0).stdout)
	p.edit("experiment.yaml", "{files: {AGENTS.md: candidate.md}}", "{instructions: none}")
	p.edit("experiment.yaml", "  importing: {instructions: imports.md}", "")
	p.golden("none", p.nightlab("check", "experiment.yaml").exits(0).stdout)
}
