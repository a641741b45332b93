package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// moveTo puts the project at a path in a system folder, which only this test's mount namespace has.
func (p *project) moveTo(systemFolder, name string) {
	p.t.Helper()
	need(p.t, exec.Command("mount", "--bind", p.t.TempDir(), systemFolder).Run())
	p.t.Cleanup(func() { require.NoError(p.t, exec.Command("umount", "--lazy", systemFolder).Run()) })
	p.dir = filepath.Join(systemFolder, name)
}

// The files that the agent may see hold their own names. All others hold the word PLANTED.
var visibleProject = files{
	"evals/experiment.yaml": `
tasks: [tasks/*]
model: {url: "{{url}}", id: scripted, key_env: E2E_KEY}
sandbox: {read_only: [../data, ../linked]}
attempts: 1
arms: {control: {}}`,
	"evals/tasks/look/task.yaml":       "workspace: {git: ../../../../app}\ntickets: [{prompt: Look., checks: [{name: c, run: 'true'}]}]",
	"evals/tasks/look/checks/check.sh": "PLANTED",
	"notes.txt":                        "PLANTED",
	".env":                             "TOKEN=PLANTED",
	"data/shown":                       "data\n",
	"private/target/shown":             "target\n",
	"tools/lib/shown":                  "toolchain\n",
	"tools/bin/deno":                   "#!/bin/sh\necho deno",
	"../app/fix.txt":                   "PLANTED",
	"../neighbour/shown":               "neighbour\n",
	"model.yaml": `
behaviours:
  - steps:
      - bash: cd /usr/src && find . ! -type d | sort
      - bash: deno; cat {{project}}/linked/shown`,
}

func TestAProjectInASystemFolderIsHidden(t *testing.T) {
	t.Parallel()
	if !mayMount(t) {
		return
	}
	p := newProject(t, nil)
	p.moveTo("/usr/src", "project")
	p.write(visibleProject)
	require.NoError(t, os.Chmod(p.path("tools/bin/deno"), 0o755))
	require.NoError(t, os.Symlink("private/target", p.path("linked")))
	for _, repository := range []string{".", "../app"} {
		p.git("-C", repository, "init", "--quiet")
		p.git("-C", repository, "add", ".")
		p.git("-C", repository, "commit", "--quiet", "--message", "Begin")
	}
	p.git("worktree", "add", "--quiet", "../worktree")
	p.env = append(p.env, "PATH="+p.path("tools/bin")+":"+os.Getenv("PATH"))

	// The commands run after a resume, which has only the stored plan.
	held := p.model.hold(anyCall)
	run := p.nightlab("run", "evals/experiment.yaml", "--no-check")
	held.await(run)
	run.stop(syscall.SIGKILL)
	held.open()
	p.nightlab("resume", "--no-check").exits(0)

	require.Equal(t, []string{
		"./neighbour/shown\n./project/data/shown\n./project/linked/shown\n./project/private/target/shown\n./project/tools/bin/deno\n./project/tools/lib/shown",
		"deno\ntarget",
	}, outputs(p.show("experiment/look/control/1").Tickets[0]))
}

func TestAProjectThatMustStayVisibleLosesItsHistoryAndKeys(t *testing.T) {
	t.Parallel()
	if !mayMount(t) {
		return
	}
	for name, c := range map[string]struct{ systemFolder, folder, readOnly string }{
		"it is a system folder": {"/usr/local/share", ".", "[]"},
		"read_only names it":    {"/usr/src", "project", "[.]"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, nil)
			p.moveTo(c.systemFolder, c.folder)
			p.write(chore.with(files{
				"experiment.yaml": "tasks: [tasks/*]\nmodel: {url: '{{url}}', id: scripted, key_env: E2E_KEY}\n" +
					"attempts: 1\narms: {control: {}}\nsandbox: {read_only: " + c.readOnly + "}",
				".env.local": "TOKEN=PLANTED",
				"model.yaml": "behaviours: [{steps: [bash: 'cd {{project}} && find . -type f -size +0']}]",
			}))
			p.git("init", "--quiet")
			p.run(0)
			require.Equal(t, []string{"./model.yaml"}, outputs(p.show("experiment/chore/control/1").Tickets[0]))
		})
	}
}

func TestAnAgentThatLiesInTheProjectStillRuns(t *testing.T) {
	t.Parallel()
	if !mayMount(t) {
		return
	}
	p := newProject(t, nil)
	p.moveTo("/usr/src", "project")
	p.write(twoTickets.with(files{
		"experiment.yaml": "{{common}}\nattempts: 1\nagent: {command: [./agent/tiny, '{{prompt}}']}\narms: {control: {}}",
		"agent/tiny":      "",
	}))
	require.NoError(t, exec.Command("go", "build", "-o", p.path("built"), "./testdata/tiny-agent").Run())
	require.NoError(t, os.Rename(p.path("built"), p.path("agent/tiny")))
	p.run(0)
	require.Equal(t, map[string]float64{"pair/control/1": 1}, p.trials().scores())
}
