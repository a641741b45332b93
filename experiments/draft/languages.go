package draft

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var golang = &language{name: "go", manifests: []string{"go.mod"}, runnable: regexp.MustCompile(`_test\.go$`), commands: goCommands}

var languages = []*language{
	golang,
	{
		name: "python", manifests: []string{"pyproject.toml", "setup.py", "requirements.txt"}, loose: true,
		runnable: regexp.MustCompile(`((^|/)(test_[^/]*|tests?)|_test)\.py$`), commands: pythonCommands,
	},
	{
		name: "ruby", manifests: []string{"Gemfile"}, loose: true,
		runnable: regexp.MustCompile(`(_test|_spec|(^|/)test_[^/]*)\.rb$`), commands: rubyCommands,
	},
	{
		name: "node", manifests: []string{"package.json"},
		runnable: regexp.MustCompile(`([._-](test|spec)|(^|/)(test|(test|__tests__)/[^/]+))\.[cm]?[jt]sx?$`), commands: nodeCommands,
	},
	{name: "rust", manifests: []string{"Cargo.toml"}, runnable: regexp.MustCompile(`\.rs$`), commands: rustCommands},
}

func goCommands(p project) commands {
	packages := p.folders()
	if len(packages) == 0 {
		packages = []string{"./..."}
	}
	return commands{
		requires: []string{"go"},
		// Without a filled cache, every trial and every check would compile the standard library.
		setup: []string{"go mod download", "go build testing/...", "go test -exec=true ./... || true   # fills the build cache"},
		check: with("go test -count=1", packages), suite: "go test ./...",
	}
}

// folders lists the folders of the changed tests.
func (p project) folders() (folders []string) {
	for _, test := range p.tests {
		folders = append(folders, test[:strings.LastIndex(test, "/")])
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

func pythonCommands(p project) commands {
	const python = ".venv/bin/python"
	install := python + " -m pip install pytest"
	for _, name := range []string{"requirements.txt", "requirements-dev.txt", "requirements-test.txt"} {
		if p.has(name) {
			install += " -r " + name
		}
	}
	if p.has("setup.py") || strings.Contains(p.manifest, "[project]") || strings.Contains(p.manifest, "[build-system]") {
		install += " -e ."
	}
	return commands{
		requires: []string{"python3"}, setup: []string{"python3 -m venv .venv", install},
		check: with(python+" -m pytest", p.tests), suite: python + " -m pytest",
	}
}

func rubyCommands(p project) commands {
	found, bundled := commands{requires: []string{"ruby"}}, ""
	if p.has("Gemfile") {
		found, bundled = commands{requires: []string{"ruby", "bundle"}, setup: []string{"bundle install"}}, "bundle exec "
	}
	var specs, tests, checks []string
	for _, test := range p.tests {
		if strings.HasSuffix(test, "_spec.rb") {
			specs = append(specs, test)
		} else if path.Base(test) != "test_helper.rb" {
			tests = append(tests, test)
		}
	}
	runTests := bundled + "ruby -Ilib -Itest -e 'require ARGV.shift until ARGV.empty?'"
	switch {
	case len(specs) > 0 || p.has(".rspec"):
		found.suite = bundled + "rspec"
	case p.has("bin/rails"):
		found.suite = "bin/rails test"
	case p.has("Rakefile"):
		found.suite = bundled + "rake test"
	}
	if p.has("bin/rails") {
		runTests = "bin/rails test"
	}
	if len(tests) > 0 {
		checks = append(checks, with(runTests, tests))
	}
	if len(specs) > 0 || len(tests) == 0 {
		checks = append(checks, with(found.suite, specs))
	}
	found.check = strings.Join(checks, " && ")
	return found
}

func nodeCommands(p project) commands {
	manifest := gjson.Parse(strings.TrimPrefix(p.manifest, "\ufeff"))
	manager, install := "npm", "npm install --no-package-lock"
	switch {
	case p.has("pnpm-lock.yaml"):
		manager, install = "pnpm", "pnpm install --frozen-lockfile"
	case p.has("yarn.lock"):
		manager, install = "yarn", "yarn install --frozen-lockfile"
	case p.has("package-lock.json"):
		install = "npm ci"
	}
	found := commands{requires: []string{"node", manager}, suite: "node --test"}
	if manifest.Get("dependencies").Exists() || manifest.Get("devDependencies").Exists() {
		found.setup = []string{install}
	}
	script := manifest.Get("scripts.test").String()
	if script == "" || strings.Contains(script, "no test specified") { // as npm init leaves it
		script = found.suite
	} else {
		found.suite = "CI=true " + manager + " test" // or some runners wait for changes
	}
	found.check = found.suite
	if runner, known := nodeRunners[script]; known && len(p.tests) > 0 {
		found.check = with(runner, p.tests)
	}
	return found
}

// nodeRunners run single files in place of a test script. Any other script may
// build or configure something first, so it is run whole.
var nodeRunners = map[string]string{
	"vitest":      "node_modules/.bin/vitest run",
	"vitest run":  "node_modules/.bin/vitest run",
	"jest":        "node_modules/.bin/jest --runTestsByPath",
	"mocha":       "node_modules/.bin/mocha",
	"node --test": "node --test",
}

func rustCommands(p project) commands {
	const suite = "cargo test --offline"
	found := commands{requires: []string{"cargo"}, setup: []string{"cargo fetch"}, check: suite, suite: suite}
	if slices.Equal(p.folders(), []string{"./tests"}) { // only these files are targets of their own
		for _, test := range p.tests {
			found.check += " --test=" + word(strings.TrimSuffix(path.Base(test), ".rs"))
		}
	}
	return found
}
