package draft

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

var node = &language{
	name: "node", manifests: []string{"package.json"},
	runnable: regexp.MustCompile(`([._-](test|spec)|(^|/)(test|(test|__tests__)/[^/]+))\.[cm]?[jt]sx?$`), commands: nodeCommands,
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
	if onlyNodeTest.MatchString(script) {
		found.checks = []testRun{nodeTestRun(p)}
	} else {
		found.checks = []testRun{scriptRun(p, script, found.suite, manager)}
	}
	return found
}

// onlyNodeTest matches a script that gives `node --test` nothing but paths.
var onlyNodeTest = regexp.MustCompile(`^node --test( ["']?[\w.*][\w./*-]*["']?)*$`)

func nodeTestRun(p project) testRun {
	if len(p.tests) > 0 && !strings.Contains(p.testSource, "node:test") {
		// Node would report each file as one test, which passes on any exit with code 0.
		return testRun{command: withArgs("node --test", p.tests), whyNoReport: "its tests do not import node:test"}
	}
	const reporters = ` --test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination="$report"`
	return testRun{command: withArgs("node --test"+reporters, p.tests)}
}

// nodeRunner is a test runner that a package installs.
type nodeRunner struct {
	onFiles     string // runs the files that follow it
	reportFlags string
	reporter    string // as in testRun
}

var nodeRunners = map[string]nodeRunner{
	"vitest": {onFiles: "vitest run", reportFlags: ` --reporter=default --reporter=junit --outputFile.junit="$report"`},
	"jest":   {onFiles: "jest --runTestsByPath", reportFlags: ` --json --outputFile="$report"`},
	"mocha":  {onFiles: "mocha", reportFlags: ` --reporter="$CHECKS/mocha.cjs" --reporter-option=output="$report"`, reporter: "mocha.cjs"},
}

// endsWithRunner matches a script whose last command is one of nodeRunners, which then gets any added flags.
var endsWithRunner = regexp.MustCompile(`(?:^|&& *)(?:(?:\w+=\S*|cross-env|c8|nyc) +)*(vitest|jest|mocha)(?: [^&|;<>#]*)?$`)

// scriptRun runs single files if the test script is only a runner's name. Any
// other script may build or configure something, so it is run whole.
func scriptRun(p project, script, suite, manager string) testRun {
	match := endsWithRunner.FindStringSubmatch(script)
	if match == nil {
		return testRun{command: suite, whyNoReport: "the package's test script does not end with Vitest, Jest or Mocha"}
	}
	name := match[1]
	runner := nodeRunners[name]
	if len(p.tests) > 0 && (script == name || script == runner.onFiles) {
		return testRun{command: withArgs("node_modules/.bin/"+runner.onFiles+runner.reportFlags, p.tests), reporter: runner.reporter}
	}
	if manager == "npm" { // the others pass flags on without this
		suite += " --"
	}
	return testRun{command: suite + runner.reportFlags, reporter: runner.reporter}
}
