package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/preflight"
)

const oracleOnly = "tasks: [tasks/*]\nattempts: 1\narms: {control: {agent: oracle}}\n"

const addsGreeting = `--- a/lib.sh
+++ b/lib.sh
@@ -1 +1,4 @@
 true
+function greet_warmly {
+  printf '%s\n' "Welcome back, dear $1" | tr -d q
+}
--- /dev/null
+++ b/more.sh
@@ -0,0 +1,3 @@
+# Copyright the authors of this project, who keep all their rights.
+# Licensed under terms that are the same in every file of the project.
+true
`

func TestCheckFindsUnfairTicketsAndOnesThatHoldTheSolution(t *testing.T) {
	t.Parallel()
	content := files{"experiment.yaml": oracleOnly}
	for name, task := range map[string]struct{ prompt, check string }{
		"fair":       {"Add greet_warmly, which says Welcome back, dear NAME.", `greet_warmly a | grep "Welcome back, dear a"`},
		"no-name":    {"Add a greeting.", "greet_warmly a"},
		"no-message": {"Add greet_warmly.", `greet_warmly a | grep "Welcome back, dear a"`},
		"not-needed": {"Add more.sh.", "test -e more.sh || greet_warmly"},
		"given-away": {`Add greet_warmly: printf '%s\n' "Welcome back, dear $1" | tr -d q`, "greet_warmly a"},
	} {
		content = content.with(files{
			"tasks/" + name + "/workspace/lib.sh": "true\n", "tasks/" + name + "/fix.patch": addsGreeting,
			"tasks/" + name + "/workspace/old.sh": "# Copyright the authors of this project, who keep all their rights.\n# Licensed under terms that are the same in every file of the project.\n",
			"tasks/" + name + "/task.yaml": "workspace: workspace\ntickets:\n  - prompt: |\n      " + task.prompt +
				"\n    solution: fix.patch\n    checks:\n      - name: works\n        run: |\n          . ./lib.sh; " + task.check + "\n",
		})
	}
	warned := map[string]preflight.Kind{}
	for _, finding := range ask[preflight.Report](newProject(t, content), "check", "experiment.yaml", "--format", "json").Findings {
		if finding.Status != preflight.OK {
			require.NotContains(t, warned, finding.Task)
			warned[finding.Task] = finding.Kind
		}
	}
	require.Equal(t, map[string]preflight.Kind{"no-name": preflight.Unfair, "no-message": preflight.Unfair, "given-away": preflight.GivenAway}, warned)
}
