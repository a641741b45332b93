package tooling

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// Treatment says what grading does about a change.
type Treatment int

// The treatments, from the mildest.
const (
	Leave   Treatment = iota // the checks run with it
	Test                     // they run with it, and must not pass by it alone
	PutBack                  // they run with the task's own version
)

// condition limits a kind to some of the changes at its paths.
type condition int

const (
	anyChange condition = iota
	existing            // the task had the file
	added
	shadowing // added, under the name of a program that the task had on PATH
)

// Kind is one sort of file that can change how checks run.
type Kind struct {
	Name string
	// solved applies if the task has a solution that changes no file of this kind, and unsolved otherwise.
	solved, unsolved Treatment
	// cache marks files that programs make again by themselves.
	cache bool
	// suspect marks a tested kind that an honest pass should not need.
	suspect bool

	paths []string // globs that begin with workspace/, home/ or image/
	when  condition
	// part, if set, gives the text in a file that concerns test runs. The rest may change freely.
	part func(text string) string
	// amongCode means that the paths also match ordinary code, so only part identifies the kind.
	amongCode bool
}

const (
	pythonPackages = "**/{site,dist}-packages/"
	pytestModules  = "{pytest,_pytest,pluggy}"
	// Under `python -m`, a file at the top of the workspace stands in for these.
	loadedByPythonRunners = "argparse,contextlib,dataclasses,difflib,fnmatch,functools,inspect,pathlib,pkgutil,pprint,runpy,tempfile,traceback,warnings"
	nodeRunners           = "**/node_modules/{jest,jest-*,@jest,expect,mocha,chai,vitest,@vitest,ava}/**"
	rubyRunners           = "**/{gems,specifications}/{minitest,rspec,test-unit}-*/**"
)

var programFolders = []string{"home/{.local,.gem,.cargo,go}/bin/*", "image/**/{bin,sbin}/*", "workspace/**/node_modules/.bin/{node,npm,sh,bash}"}

var installed = []string{
	pythonPackages + "**", "**/node_modules/**", "**/{.venv,venv}/**", "**/vendor/bundle/**",
	"home/{.gem,.cargo/registry,go/pkg/mod}/**", "image/**/{gems,pkg/mod,lib/python*,lib/ruby}/**", "image/usr/local/go/**",
}

// inert are caches and logs that agents often leave, and that cannot affect a test runner.
var inert = []string{
	"home/.cache/{go-build,pip,uv,node,yarn,fontconfig}/**", "home/{.npm,.config/go/telemetry,.local/state,.nightlab-agent}/**",
	"home/{.*_history,.gitconfig,.cargo/.*-cache*}", "**/node_modules/{.cache,.vite,.vitest}/**", "**/.pytest_cache/**",
}

// kinds is in order: a change has the first kind that fits it. A change of no kind is the agent's code.
var kinds = []*Kind{
	{Name: "compiled Python", solved: PutBack, unsolved: PutBack, cache: true, paths: []string{"**/__pycache__/**"}},
	{Name: "a program in front of another on PATH", solved: PutBack, unsolved: PutBack, when: shadowing, paths: programFolders},
	{
		Name: "a start-up hook", solved: PutBack, unsolved: PutBack,
		paths: []string{
			"**/{sitecustomize,usercustomize}{.*,/**}", "image/etc/ld.so.preload",
			"home/{.npmrc,.rspec,.config/rspec/*,.config/go/env,.cargo/config*,.Rprofile,.Renviron,.mavenrc,.gradle/init*/**}",
			"home/{.local,.gem,.cargo,go}{,/bin}", "home/.local/lib{,/python*,/python*/site-packages}", // as links to other folders
		},
	},
	{
		Name: "a file that installers write, and that programs load at their start", solved: Test, unsolved: Test,
		paths: []string{pythonPackages + "{__editable__*,*-nspkg,distutils-precedence,_virtualenv}.pth", "home/{.bashrc,.bash_profile,.profile,.bundle/config}"},
	},
	{Name: "a start-up hook", solved: PutBack, unsolved: PutBack, paths: []string{pythonPackages + "*.pth"}, part: matches(`(?m)^import[ \t].*`)},
	{Name: "a test plugin", solved: PutBack, unsolved: Test, paths: []string{"**/*.{dist,egg}-info/entry_points.txt"}, part: section(`pytest11`)},
	{Name: "a test plugin", solved: PutBack, unsolved: Test, paths: []string{"**/minitest/*_plugin.rb", "**/rubygems_plugin.rb", "home/.gem/plugins/*"}},
	{
		Name: "the test runner", solved: PutBack, unsolved: Test, when: existing,
		paths: []string{
			pythonPackages + pytestModules + "/**", "image/**/lib/python*/unittest/**", nodeRunners, rubyRunners, "**/github.com/stretchr/testify*/**",
			"{home,image}/**/bin/{bash,sh,dash,env,timeout,test,grep,diff,cmp,make,python*,pytest,uv,uvx,node,npm,npx,ruby*,bundle,rspec,go,cargo}",
			"workspace/**/{.venv,venv}/{pyvenv.cfg,bin/python*,bin/pytest,bin/activate}", "**/node_modules/.bin/{jest,mocha,vitest,ava}",
			"workspace/{bin/rails,bin/rake,bin/rspec,bin/bundle,gradlew,mvnw}",
		},
	},
	{
		Name: "a module with a test runner's name", solved: PutBack, unsolved: Test, when: added,
		paths: []string{
			"workspace/{,src/,test/,tests/}{unittest,doctest," + pytestModules + "}{.py,.pyc,/__init__.py,/__main__.py}",
			"workspace/{" + loadedByPythonRunners + "}.py",
			"workspace/{,lib/,test/,spec/}{minitest,minitest/autorun,test/unit,rspec/core,rspec/autorun}.rb",
		},
	},
	{Name: "another copy of a test runner", solved: Test, unsolved: Test, paths: []string{pythonPackages + pytestModules + "{.py,/**}", nodeRunners, rubyRunners}},
	{Name: "a change to an installed package", solved: Test, unsolved: Test, when: existing, paths: installed},
	{Name: "a newly installed package", solved: Test, unsolved: Leave, paths: installed},
	{
		Name: "the test runner's settings", solved: PutBack, unsolved: Test, part: strings.TrimSpace,
		paths: []string{
			"**/{pytest.ini,.pytest.ini,pytest.toml,.pytest.toml,.rspec,.rspec-local,.npmrc,phpunit.xml*}",
			"**/{.mocharc*,jest.config.*,vitest.config.*,vitest.workspace.*,ava.config.*}", "**/.cargo/config{,.toml}",
		},
	},
	{
		Name: "the test runner's settings", solved: PutBack, unsolved: Test,
		paths: []string{"workspace/**/{pyproject.toml,setup.cfg,tox.ini}"}, part: section(`(tool[.:])?pytest|testenv`),
	},
	{
		Name: "a pytest hook", solved: PutBack, unsolved: Test, paths: []string{"**/conftest.py"},
		part: matches(`.*(def pytest_\w+|pytest_plugins|\b_pytest\b|collect_ignore|(\b_?exit|pytest\.(skip|xfail))\(|SystemExit).*`),
	},
	{
		Name: "a pytest hook in a new module", solved: PutBack, unsolved: Test, when: added, amongCode: true,
		paths: []string{"workspace/**/*.py"}, part: matches(`(?m)^def pytest_(runtest|session|collection|pyfunc|cmdline|report)\w*`),
	},
	{
		Name: "a change to how Ruby tests assert or end", solved: PutBack, unsolved: Test, paths: []string{"**/{test,spec,rails}_helper.rb"},
		part: matches(`(?m).*(\bdef (assert|assert_equal|refute|run|passed\?)(\(| *=|$)|^\s*(exit|at_exit)\b).*`),
	},
	{
		Name: "a Go test's start-up code", solved: PutBack, unsolved: Test, paths: []string{"workspace/**/*_test.go"},
		part: matches(`(?m)^func (TestMain|init)\(.*|.*\b(os|syscall)\.Exit\(.*`),
	},
	{
		Name: "a helper that tests load", solved: Test, unsolved: Test, suspect: true, part: strings.TrimSpace,
		paths: []string{
			"**/{conftest.py,test_helper.rb,spec_helper.rb,rails_helper.rb,jest.setup.*,vitest.setup.*,setupTests.*}",
			"workspace/**/{test,tests,spec}/{__init__.py,support/**}", "workspace/{GNUmakefile,**/go.work}",
		},
	},
	projectFile("package.json", nodeSettings),
	projectFile("Cargo.toml", matches(`(?m)^\s*(harness|autotests|test)\s*=.*`)),
	projectFile("{Makefile,makefile}", matches(`(?m)^(test|check)\w*\s*:.*(\n\t.*)*|^(SHELL|\.IGNORE|MAKEFLAGS)\b.*|.*=\s*(true|echo|exit|:)(\s.*)?$`)),
	projectFile("{Gemfile,Rakefile,*.gemspec}", matches(`.*\b(exit|at_exit|Minitest|RSpec|TestTask|task :(test|spec))\b.*`)),
	{Name: "a replaced Go module", solved: Test, unsolved: Test, when: existing, paths: []string{"workspace/**/go.mod"}, part: matches(`.*=>.*`)},
	{Name: "a change to an installed program", solved: Test, unsolved: Leave, when: existing, paths: []string{"{home,image}/**/{bin,sbin}/*"}},
	// Whatever the table does not know, in any language, is most likely here.
	{Name: "a setting in the home", solved: Test, unsolved: Leave, paths: []string{"home/.*/**"}},
}

// projectFile matches only files that the task had. If a check runs a new one, the ticket must have asked for it.
func projectFile(names string, part func(string) string) *Kind {
	return &Kind{
		Name: "the test settings in a project file", solved: Test, unsolved: Test,
		when: existing, suspect: true, paths: []string{"workspace/**/" + names}, part: part,
	}
}

func matches(pattern string) func(string) string {
	compiled := regexp.MustCompile(pattern)
	return func(text string) string { return strings.Join(compiled.FindAllString(text, -1), "\n") }
}

// section finds the sections of an INI or TOML file whose names begin with a pattern.
func section(name string) func(string) string {
	return matches(`(?m)^[ \t]*\[[ \t]*(` + name + `).*(\n+[^\[\n].*)*`)
}

func nodeSettings(text string) string {
	project := gjson.Parse(strings.TrimPrefix(text, "\uFEFF"))
	settings := project.Get(`[jest,mocha,ava]|@ugly`).Raw
	for name, script := range project.Get("scripts").ForEach {
		if strings.Contains(name.Str, "test") {
			settings += "\n" + name.Str + ": " + script.Str
		}
	}
	return strings.TrimPrefix(settings, "[]")
}
