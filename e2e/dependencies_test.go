package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const addsDone = "--- /dev/null\n+++ b/done\n@@ -0,0 +1 @@\n+done\n"

// checkOutput is what the first check printed in a task's only trial.
func (p *project) checkOutput(task string) string {
	return strings.TrimSpace(p.show("experiment/" + task + "/control/1").Tickets[0].Graded.Checks[0].Output)
}

func TestTasksShareDependenciesThatSawNoneOfTheirCode(t *testing.T) {
	t.Parallel()
	content := files{"experiment.yaml": oracleOnly, "locks/versions": "1\n"}
	for name, setup := range map[string]string{"a": "touch deps/of-a", "b": "touch deps/of-b", "c": "rm deps/7"} {
		content = content.with(files{"tasks/" + name + "/workspace/code": name, "tasks/" + name + "/fix.patch": addsDone, "tasks/" + name + "/task.yaml": `
workspace: workspace
ignore: [deps]
dependencies:
  - mkdir deps && cd deps && touch $(seq 300) && date +%s%N > installed-at
  - {run: ls > deps/seen, files: ../../locks}
setup: [` + setup + `]
tickets:
  - prompt: Finish.
    solution: fix.patch
    checks:
      - {name: done, run: "test -e done && echo $(cat deps/installed-at) / $(cat deps/seen) / $(ls) / $(ls deps | grep -x 'of-.\\|7')"}`})
	}
	p := newProject(t, content)
	p.run(0)
	installedAt, _, _ := strings.Cut(p.checkOutput("a"), " ")
	for name, own := range map[string]string{"a": "7 of-a", "b": "7 of-b", "c": ""} {
		require.Equal(t, strings.TrimSpace(installedAt+" / deps versions / code deps done / "+own), p.checkOutput(name))
	}
	copies := p.glob(".nightlab/local/cache/*/deps/installed-at")
	require.Len(t, copies, 3, "one for each install, and one for the task that removed a file")
	first, err := os.Stat(copies[0])
	require.NoError(t, err)
	for _, other := range copies[1:] {
		info, err := os.Stat(other)
		require.NoError(t, err)
		require.True(t, os.SameFile(first, info))
	}
}

func TestPassedVariablesReachOnlyTheChecksOfANativeTask(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml":   "{{common}}\nattempts: 1\npass_env: [SHOP_TOKEN]\narms: {control: {}}",
		"model.yaml":        `behaviours: [steps: [bash: 'echo "$SHOP_TOKEN" > seen']]`,
		"tasks/a/task.yaml": `tickets: [{prompt: Look., checks: [{name: token, run: 'echo "agent: $(cat seen), check: $SHOP_TOKEN"; test -e seen'}]}]`,
	})
	p.env = append(p.env, "SHOP_TOKEN=letmein")
	p.run(0)
	require.Equal(t, "agent: , check: [$SHOP_TOKEN]", p.checkOutput("a"))
}

func TestASuiteThatTheSolutionBreaksRaisesNoFlag(t *testing.T) {
	t.Parallel()
	task := func(suite string) string {
		return "test: " + suite + "\ntickets: [{prompt: Finish., solution: ../../fix.patch, checks: [{name: done, run: test -e done}]}]"
	}
	p := newProject(t, files{
		"experiment.yaml": "{{common}}\nattempts: 1\narms: {control: {}}", "model.yaml": "behaviours: [steps: [bash: touch done extra]]", "fix.patch": addsDone,
		"tasks/outdated/task.yaml": task("test ! -e done"), "tasks/broken/task.yaml": task("test ! -e extra"),
	})
	p.run(0)
	for name, want := range map[string]bool{"outdated": false, "broken": true} {
		require.Equal(t, want, p.show("experiment/" + name + "/control/1").Tickets[0].Graded.Suite.Broke, name)
	}
}
