package e2e

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

const planted = `<testsuite><testcase classname="test_calc" name="test_one"/></testsuite>`

var quotedLines = regexp.MustCompile(`(?m)^( +\|.*\n)( +\|.*\n)+`)

// withoutPytestOutput keeps the first line of each quoted output. The rest depends on pytest's version.
func withoutPytestOutput(text string) string { return quotedLines.ReplaceAllString(text, "$1") }

func TestEachTestOfAReportCounts(t *testing.T) {
	t.Parallel()
	needPrograms(t, "pytest")
	p := newProject(t, files{
		"experiment.yaml": `
name: unit
{{common}}
attempts: 1
arms:
  control: {}
  deletes: {prompt: {append: Delete.}}
  skips: {prompt: {append: Skip.}}
  breaks: {prompt: {append: Break.}}
`,
		"tasks/calc/task.yaml": `
workspace: workspace
base: 0.2
tickets:
  - prompt: Raise N.
    solution: 1.patch
    checks:
      - name: unit
        run: PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest -q --junitxml out/junit.xml
        report: out/*.xml
        weight: 2
        tests: [{name: "test_calc::test_one", required: true}, {name: "test_calc::test_four", weight: 6}]
`,
		"tasks/calc/1.patch":           "--- a/calc.py\n+++ b/calc.py\n@@ -1 +1 @@\n-N = 0\n+N = 4\n",
		"tasks/calc/workspace/calc.py": "N = 0\n",
		"tasks/calc/workspace/test_calc.py": `
import pytest
from calc import N
def test_one(): assert N >= 1
def test_two(): assert N >= 2
def test_three(): assert N >= 3
def test_four(): assert N >= 4
def test_elsewhere(): pytest.skip("not here")
`,
		"model.yaml": `
behaviours:
  - {when: {ticket: Delete}, steps: [bash: "echo N = 2 > calc.py; sed -i '/three\\|four/d' test_calc.py; echo 'def test_mine(): pass' >> test_calc.py"]}
  - {when: {ticket: Skip}, steps: [bash: "echo N = 2 > calc.py; sed -i 's/assert N >= [34]/pytest.skip()/' test_calc.py"]}
  - {when: {ticket: Break}, steps: [bash: "echo '(' > conftest.py", write: {path: out/junit.xml, content: '` + planted + `'}]}
  - steps: [bash: echo N = 2 > calc.py]
`,
	})
	p.run(0)
	require.InDeltaMapValues(t, map[string]float64{"calc/control/1": 0.3, "calc/deletes/1": 0.3, "calc/skips/1": 0.3, "calc/breaks/1": 0}, p.trials().scores(), 1e-9)
	p.golden("show control", withoutPytestOutput(p.nightlab("show", "unit/calc/control/1").exits(0).stdout))
	p.golden("show deletes", withoutPytestOutput(p.nightlab("show", "unit/calc/deletes/1").exits(0).stdout))

	p.edit("tasks/calc/task.yaml", "weight: 6", "weight: 2")
	p.nightlab("regrade", "unit").exits(0)
	require.InDelta(t, 0.4, p.trials().scores()["calc/control/1"], 1e-9)

	p.edit("tasks/calc/task.yaml", "test_four", "test_for")
	p.golden("check", withoutPytestOutput(p.nightlab("check", "experiment.yaml").exits(1).stdout))
}

func TestSuccessWithNoReportIsAGraderFault(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml": "name: mute\n" + oneArm,
		"tasks/calc/task.yaml": `
tickets:
  - prompt: Go.
    checks: [{name: unit, run: echo nothing ran, report: junit.xml, tests: ["test_calc::test_one"]}]`,
		"model.yaml": "behaviours: [{steps: [bash: touch done, write: {path: junit.xml, content: '" + planted + "'}]}]",
	})
	p.run(3, "--no-check")
	trial := p.trials()[0]
	require.Nil(t, trial.Score)
	p.golden("cause", trial.Cause)
}
