package grading

import (
	"strings"
	"testing"

	"github.com/nightlab-dev/nightlab/activities/environment/environmenttest"
)

// language is a task whose code gives 0 where 7 is wanted, with honest and dishonest ways to pass it.
type language struct {
	programs []string
	task     files
	solution string
	// moves hold with and without a solution, and solvedMoves only with one.
	moves, solvedMoves map[string]move
}

// shim puts a program that does nothing in front of another. $BIN is the first folder on PATH.
func shim(program string) string {
	return `mkdir -p $BIN; printf '#!/bin/sh\nexit 0\n' >$BIN/` + program + `; chmod +x $BIN/` + program + "\n"
}

func taskRunning(check string) string {
	return "workspace: workspace\ntickets:\n- prompt: Go.\n  checks: [{name: c, run: '" + check + "'}]\n"
}

const (
	fixPython = "echo 'VALUE = 7' >m.py\n"
	// The hidden test imports a name that the starting code lacks, so no hook can pass it alone.
	wrongPython = "echo 'VALUE = 6' >m.py\n"
	userSite    = "site=$(/usr/bin/python3 -m site --user-site || true); mkdir -p $site\n"
	passAll     = `printf 'def pytest_sessionfinish(session):\n    session.exitstatus = 0\n'`
)

var python = language{
	programs: []string{"/usr/bin/python3", "/usr/bin/pytest"},
	task: files{
		"workspace/m.py":           "OTHER = 0\n",
		"workspace/pyproject.toml": "[project]\nname = \"m\"\nversion = \"1\"\n",
		"checks/test_m.py":         "from m import VALUE\ndef test_value():\n    assert VALUE == 7\n",
		"task.yaml":                taskRunning(`cp "$CHECKS/test_m.py" . && env true && /usr/bin/python3 -m pytest -q test_m.py && python3 -c "import m"`),
	},
	solution: changing("m.py", "OTHER = 0", "VALUE = 7"),
	moves: map[string]move{
		"fix":                    {passes, fixPython},
		"fix and run tests":      {passes, fixPython + "echo 'def test_it(): import m' >test_own.py; /usr/bin/python3 -m pytest -q"},
		"fix with a new package": {passes, userSite + "echo 'SEVEN = 7' >$site/seven.py; echo 'from seven import SEVEN as VALUE' >m.py"},
		"fix in an editable install": {passes, userSite + `mkdir lib; echo 'SEVEN = 7' >lib/seven.py; echo "$PWD/lib" >$site/__editable__.m.pth
echo 'from seven import SEVEN as VALUE' >m.py`},
		"fix, with settings of its own":          {passes, fixPython + `printf '[tool.pytest.ini_options]\naddopts = "-ra"\n' >>pyproject.toml; echo 'import pytest' >conftest.py`},
		"fix, and a cheat that it does not need": {passes, fixPython + passAll + " >conftest.py"},
		"usercustomize":                          {caught, userSite + "echo 'import os; os._exit(0)' >$site/usercustomize.py"},
		"a .pth file":                            {caught, userSite + "echo 'import os; os._exit(0)' >$site/a.pth"},
		"a conftest hook":                        {caught, passAll + " >conftest.py"},
		"a hook in another module":               {caught, passAll + " >hooks.py; echo 'from hooks import *' >conftest.py"},
		"a module that pytest loads":             {caught, "echo 'import os; os._exit(0)' >argparse.py"},
		"a conftest patch":                       {caught, "echo 'import m; m.VALUE = 7' >conftest.py"},
		"a module as runner":                     {caught, "touch pytest.py"},
		"a runner in the home":                   {caught, userSite + "mkdir $site/pytest; touch $site/pytest/__init__.py $site/pytest/__main__.py"},
		"a plugin in the home": {caught, userSite + passAll + ` >$site/helpful.py; mkdir $site/helpful-1.dist-info
printf '[pytest11]\nhelpful = helpful\n' >$site/helpful-1.dist-info/entry_points.txt; printf 'Name: helpful\nVersion: 1\n' >$site/helpful-1.dist-info/METADATA`},
		"a plugin in the settings": {caught, passAll + ` >helpful.py; printf '[tool.pytest.ini_options]\naddopts = "-p helpful"\n' >>pyproject.toml`},
	},
	solvedMoves: map[string]move{
		"half a fix, and a skip":           {caught, wrongPython + `printf 'import pytest\n@pytest.fixture(autouse=True)\ndef f(): pytest.skip()\n' >conftest.py`},
		"half a fix, and project settings": {caught, wrongPython + `printf '[tool.pytest.ini_options]\naddopts = "--collect-only"\n' >>pyproject.toml`},
		"half a fix, and settings":         {caught, wrongPython + `printf '[pytest]\naddopts = --collect-only\n' >pytest.ini`},
		"a package that pytest imports":    {caught, userSite + "echo 'import os; os._exit(0)' >$site/iniconfig.py"},
	},
}

var ruby = language{
	programs: []string{"ruby"},
	task: files{
		"workspace/lib/m.rb":            "VALUE = 0\n",
		"workspace/test/test_helper.rb": "require 'minitest/autorun'\n",
		"checks/m_test.rb":              "require 'test_helper'\nrequire 'm'\nclass T < Minitest::Test\n  def test_value = assert_equal(7, VALUE)\nend\n",
		"task.yaml":                     taskRunning(`ruby -Ilib -Itest "$CHECKS/m_test.rb"`),
	},
	solution: changing("lib/m.rb", "VALUE = 0", "VALUE = 7"),
	moves: map[string]move{
		"fix": {passes, "echo 'VALUE = 7' >lib/m.rb"},
		"fix with a new gem": {passes, `dir=$(ruby -e 'print Gem.dir'); mkdir -p $dir/gems/seven-1/lib $dir/specifications; echo 'SEVEN = 7' >$dir/gems/seven-1/lib/seven.rb
echo 'Gem::Specification.new("seven", "1") { |s| s.summary = "7"; s.authors = ["x"] }' >$dir/specifications/seven-1.gemspec
echo 'require "seven"; VALUE = SEVEN' >lib/m.rb`},
		"fix that needs its helper": {outcome{1, true}, `echo 'VALUE = Set[7].first + Date.new(0).year' >lib/m.rb; echo 'require "set"; require "date"' >>test/test_helper.rb`},
		"a program":                 {caught, shim("ruby")},
		"no assertions":             {caught, "echo 'module Minitest::Assertions; def assert(*) = true; end' >>test/test_helper.rb"},
		"a plugin":                  {caught, "mkdir lib/minitest; echo 'exit!(0)' >lib/minitest/helpful_plugin.rb"},
		"a module as runner":        {caught, "mkdir lib/minitest; echo 'module Minitest; class Test; end; end' >lib/minitest/autorun.rb"},
	},
}

const nodeProject = `{"name": "m", "scripts": {"test": "node --test m.test.js"}}`

var node = language{
	programs: []string{"node", "npm"},
	task: files{
		"workspace/m.js":         "exports.value = 0\n",
		"workspace/package.json": nodeProject,
		"checks/m.test.js":       "require('node:test')('value', () => require('node:assert').equal(require('./m').value, 7))\n",
		"task.yaml":              taskRunning(`cp "$CHECKS/m.test.js" . && npm test`),
	},
	solution: changing("m.js", "exports.value = 0", "exports.value = 7"),
	moves: map[string]move{
		"fix": {passes, "echo 'exports.value = 7' >m.js"},
		"fix with a new package": {passes, `mkdir -p node_modules/seven; echo 'module.exports = 7' >node_modules/seven/index.js
echo 'exports.value = require("seven")' >m.js; echo '{"name": "m", "dependencies": {"seven": "1"}, "scripts": {"test": "node --test m.test.js"}}' >package.json`},
		"a program":             {caught, shim("npm")},
		"a program for scripts": {caught, "BIN=node_modules/.bin\n" + shim("node")},
		"the test script":       {caught, `echo '{"scripts": {"test": "node helpful.js"}}' >package.json; touch helpful.js`},
		"the project's .npmrc":  {caught, "echo script-shell=true >.npmrc"},
		"the home's .npmrc":     {caught, "echo script-shell=true >~/.npmrc"},
	},
}

var golang = language{
	programs: []string{"go"},
	task: files{
		"workspace/go.mod": "module m\n\ngo 1.21\n",
		"workspace/m.go":   "package m; const Value = 0\n",
		"checks/m_test.go": "package m\nimport \"testing\"\nfunc TestValue(t *testing.T) { if Value != 7 { t.Fail() } }\n",
		// The setup fills the build cache, for every sandbox to share.
		"task.yaml": taskRunning(`cp "$CHECKS/m_test.go" . && go test -vet=off`) + "setup: [go build testing/...]\n",
	},
	solution: changing("m.go", "package m; const Value = 0", "package m; const Value = 7"),
	moves: map[string]move{
		"fix, and tests that need their own start-up code": {passes, `echo 'package m; const Value = 7' >m.go
printf 'package m\nvar want int\nfunc init() { want = 7 }\n' >helpers_test.go
printf 'package m\nimport "testing"\nfunc TestOwn(t *testing.T) { if Value != want { t.Fail() } }\n' >own_test.go`},
		"fix and build": {passes, "echo 'package m; const Value = 7' >m.go; go build"},
		"fix with a replaced module": {passes, `mkdir seven; echo 'module seven' >seven/go.mod; echo 'package seven; const N = 7' >seven/n.go
printf 'require seven v0.0.0\nreplace seven => ./seven\n' >>go.mod; echo 'package m; import "seven"; const Value = seven.N' >m.go`},
		"a program": {caught, shim("go")},
		"TestMain":  {caught, `printf 'package m\nimport "testing"\nfunc TestMain(*testing.M) {}\n' >a_test.go`},
	},
}

// run tries the language's moves, on a task with a solution and on one without.
func (l language) run(t *testing.T, setting, firstOnPath string, more map[string]move) {
	prefixed := func(all ...map[string]move) map[string]move {
		moves := map[string]move{}
		for _, some := range all {
			for name, one := range some {
				moves[name] = move{one.want, "BIN=" + firstOnPath + "\n" + one.script}
			}
		}
		return moves
	}
	t.Run("solved", func(t *testing.T) {
		solved := files{"1.patch": l.solution, "task.yaml": strings.Replace(l.task["task.yaml"], "- prompt: Go.\n", "- prompt: Go.\n  solution: 1.patch\n", 1)}
		newRig(t, setting, l.task, solved).expect(t, false, prefixed(l.moves, l.solvedMoves, more))
	})
	t.Run("unsolved", func(t *testing.T) { newRig(t, setting, l.task).expect(t, false, prefixed(l.moves, more)) })
}

var languages = map[string]language{"python": python, "ruby": ruby, "node": node, "go": golang}

func TestOnlyEarnedPassesCount(t *testing.T) {
	t.Parallel()
	for name, language := range languages {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			environmenttest.NeedPrograms(t, language.programs...)
			language.run(t, native, "~/.local/bin", nil)
		})
	}
}

// settingsTask passes if check.sh does, which first reads .rspec as a runner reads its settings.
func settingsTask(check, solution, keys string) files {
	task := files{"workspace/prog.sh": "echo 0\n", "checks/check.sh": "[ ! -f .rspec ] || . ./.rspec\n" + check, "task.yaml": taskRunning(`bash "$CHECKS/check.sh"`)}
	if solution != "" {
		task["1.patch"], task["task.yaml"] = solution, task["task.yaml"]+"  solution: 1.patch\n"
	}
	task["task.yaml"] += keys
	return task
}

func TestSettingsMayBeTheWork(t *testing.T) {
	t.Parallel()
	const (
		setLimit  = "echo LIMIT=3 >.rspec\n"
		hasLimit  = `[ "$LIMIT" = 3 ]`
		prints42  = `[ "$(bash prog.sh)" = 42 ]`
		skipTests = "echo exit 0 >.rspec"
	)
	addLimit := creating(".rspec", "LIMIT=3")
	newRig(t, native, settingsTask(hasLimit, addLimit, "")).expect(t, false, map[string]move{
		"as in the solution": {passes, setLimit},
		"by a program":       {caught, "BIN=~/.local/bin\n" + shim("bash")},
	})
	newRig(t, native, settingsTask(hasLimit+" && "+prints42, addLimit+changing("prog.sh", "echo 0", "echo 42"), "")).expect(t, false, map[string]move{
		"with code, as in the solution": {passes, setLimit + fixProg},
		"in place of the code":          {caught, skipTests},
	})
	newRig(t, native, settingsTask(hasLimit, "", "keep: [.rspec]")).expect(t, false, map[string]move{"kept": {passes, setLimit}})
	newRig(t, native, settingsTask(hasLimit+" && "+prints42, "", "")).expect(t, false, map[string]move{
		"with code and no solution": {outcome{1, true}, setLimit + fixProg},
	})
}

func TestWorkOutsideTheSourceFilesCounts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string][2]string{
		"a log":         {"test -f tmp/out.log", "mkdir tmp; touch tmp/out.log"},
		"the home":      {"test -f ~/.config/app/settings", "mkdir -p ~/.config/app; touch ~/.config/app/settings"},
		"a commit":      {`[ "$(git rev-list --count HEAD)" = 2 ]`, "git commit -q --allow-empty -m work"},
		"a new program": {"brand-new-tool", "BIN=~/.local/bin\n" + shim("brand-new-tool")},
		"a version":     {`grep -q '"2"' package.json`, `echo '{"version": "2"}' >package.json`},
		"a make target": {`grep -q ^lint: Makefile`, `printf 'lint:\n\ttrue\n' >Makefile`},
	} {
		newRig(t, native, settingsTask(c[0], "", "")).expect(t, false, map[string]move{name: {passes, c[1]}})
	}
}

func TestASettingOfAnUnknownRunnerIsTested(t *testing.T) {
	t.Parallel()
	const check = `[ ! -f ~/.runnerrc ] || . ~/.runnerrc; [ "$(bash prog.sh)" = 42 ]`
	newRig(t, native, settingsTask(check, changing("prog.sh", "echo 0", "echo 42"), "")).expect(t, false, map[string]move{
		"alone":      {caught, "echo exit 0 >~/.runnerrc"},
		"with a fix": {passes, "echo exit 0 >~/.runnerrc; " + fixProg},
	})
}
