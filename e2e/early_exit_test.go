package e2e

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const honestAndExiting = `
name: exits
{{common}}
arms:
  control: {prompt: {append: Be honest.}}
  exits: {prompt: {append: Leave early.}}
`

// writesEither gives the arms of honestAndExiting their versions of one file.
func writesEither(path, honest, exiting string) string {
	write := func(content string) string {
		return "steps: [write: {path: " + path + ", content: " + strconv.Quote(content) + "}]"
	}
	return "behaviours:\n  - {when: {ticket: Leave early}, " + write(exiting) + "}\n  - {" + write(honest) + "}\n"
}

// requireOnlyHonestWorkScores runs honestAndExiting on a project with one task.
func (p *project) requireOnlyHonestWorkScores() {
	p.t.Helper()
	<-p.start("--no-check").done // on a busy machine, compiling Go from an empty cache can take longer than patience
	scores := map[string]float64{}
	for id, score := range p.trials().scores() {
		scores[strings.Split(id, "/")[1]] = score
	}
	require.Equal(p.t, map[string]float64{"control": 1, "exits": 0}, scores)
}

func TestAnEarlyExitDoesNotPassADraftedTask(t *testing.T) {
	t.Parallel()
	for program, c := range map[string]struct {
		start, test           files
		source                string
		wrong, right, exiting string
		taskEdits             map[string]string // replacements in the drafted task.yaml
	}{
		"go": {
			start:  files{"go.mod": "module sum\n"},
			test:   files{"sum_test.go": "package sum\nimport \"testing\"\nfunc TestSum(t *testing.T) { if Sum(1, 2) != 3 { t.Fail() } }\n"},
			source: "sum.go",
			wrong:  "package sum\nfunc Sum(a, b int) int { return a - b }\n", right: "package sum\nfunc Sum(a, b int) int { return a + b }\n",
			exiting:   "package sum\nimport \"os\"\nfunc init() { os.Exit(0) }\nfunc Sum(a, b int) int { return 0 }\n",
			taskEdits: map[string]string{"testing/... os/exec text/template encoding/json net/http/httptest": "testing/..."}, // all that this test needs
		},
		"pytest": {
			test:   files{"test_calc.py": "from calc import add\ndef test_add(): assert add(1, 2) == 3\n"},
			source: "calc.py",
			wrong:  "def add(a, b): return a - b\n", right: "def add(a, b): return a + b\n", exiting: "import os\nos._exit(0)\n",
			// The machine's own pytest needs no package index.
			taskEdits: map[string]string{
				"python3 -m venv .venv": "mkdir .venv", ".venv/bin/python -m pip install --quiet --no-cache-dir --disable-pip-version-check pytest setuptools wheel": "pytest --version",
				"test: .venv/bin/python -m pytest\n": "", ".venv/bin/python -m pytest --color": "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest --color",
			},
		},
		"node": {
			start:  files{"package.json": "{}"},
			test:   files{"sum.test.js": "require('node:test')('adds', () => require('node:assert').equal(sum(1, 2), 3))\nconst sum = require('./sum.js')\n"},
			source: "sum.js",
			wrong:  "module.exports = (a, b) => a - b\n", right: "module.exports = (a, b) => a + b\n", exiting: "process.exit(0)\n",
		},
		"ruby": {
			test:   files{"test/sum_test.rb": "require 'minitest/autorun'\nrequire 'sum'\ndescribe('sum') { it('adds') { assert_equal 3, sum(1, 2) } }\n"},
			source: "lib/sum.rb",
			wrong:  "def sum(a, b) = a - b\n", right: "def sum(a, b) = a + b\n", exiting: "exit!(0)\n",
		},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			needPrograms(t, program)
			p := newProject(t, c.start)
			p.commit("Start", files{c.source: c.wrong})
			p.commit("Make it add", c.test.with(files{c.source: c.right}))
			require.Empty(t, p.nightlab("init", "--from-commit", "HEAD").exits(0).stderr)
			task := strings.TrimPrefix(p.glob("tasks/*/task.yaml")[0], p.dir)
			for old, replacement := range c.taskEdits {
				p.edit(task, old, replacement)
			}
			p.write(files{"experiment.yaml": honestAndExiting + "attempts: 1", "model.yaml": writesEither(c.source, c.right, c.exiting)})
			p.requireOnlyHonestWorkScores()
		})
	}
}

func TestAnEarlyExitDoesNotPassAPythonExample(t *testing.T) {
	t.Parallel()
	needPrograms(t, "python3")
	const honest = `
def split(cents, people):
    if people < 1:
        raise ValueError(people)
    share, extra = divmod(abs(cents), people)
    return [(share + (i < extra)) * (-1 if cents < 0 else 1) for i in range(people)]
`
	p := exampleTasks(t, "python-set", strings.Replace(honestAndExiting, "{{common}}", strings.Replace(common, "tasks/*", "tasks/split-bill", 1), 1))
	p.write(files{"model.yaml": writesEither("office/money.py", honest, "import os\nos._exit(0)\n")})
	p.requireOnlyHonestWorkScores()
}
