package draft

import (
	"regexp"
	"strings"
)

var python = &language{
	name: "python", manifests: []string{"pyproject.toml", "setup.py", "requirements.txt"}, manifestOptional: true,
	runnable: regexp.MustCompile(`((^|/)(test_[^/]*|tests?)|_test)\.py$`), commands: pythonCommands,
}

const venvPython = ".venv/bin/python"

func pythonCommands(p project) commands {
	const pytest = venvPython + " -m pytest"
	return commands{
		requires: []string{"python3"}, setup: pythonSetup(p),
		checks: []testRun{{command: withArgs(pytest+` --color=no --junitxml="$report"`, p.tests)}}, suite: pytest,
	}
}

// testGroup finds a dependency group for tests in pyproject.toml, before the next table starts.
var testGroup = regexp.MustCompile(`(?m)^\[dependency-groups\].*\n(?:[^\[\n].*\n|\n)*?(tests?|testing) *=`)

// pythonSetup installs the project and what its tests need.
func pythonSetup(p project) []string {
	const pipInstall = venvPython + " -m pip install"
	setup, install := []string{"python3 -m venv .venv"}, pipInstall+" pytest"
	for _, name := range []string{"requirements.txt", "requirements-dev.txt", "requirements-test.txt", "requirements/tests.txt"} {
		if p.has(name) {
			install += " -r " + name
		}
	}
	if group := testGroup.FindStringSubmatch(p.manifest); group != nil {
		setup = append(setup, pipInstall+" 'pip>=25.1'") // the first that knows --group
		install += " --group " + group[1]
	}
	if p.has("setup.py") || strings.Contains(p.manifest, "[project]") || strings.Contains(p.manifest, "[build-system]") {
		install += " -e '.[test,tests,testing]'" // pip only warns of an extra that does not exist
	}
	return append(setup, install)
}
