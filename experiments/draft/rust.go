package draft

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

var rust = &language{name: "rust", manifests: []string{"Cargo.toml"}, runnable: regexp.MustCompile(`\.rs$`), commands: rustCommands}

const cargoTest = "cargo test --offline"

func rustCommands(p project) commands {
	return commands{requires: []string{"cargo"}, setup: []string{"cargo fetch"}, checks: []testRun{cargoRun(p)}, suite: cargoTest}
}

// cargoRun writes a report only for tests in tests/. Otherwise the report would require
// the tests inside the solution's source files, whose names the agent would have to guess.
func cargoRun(p project) testRun {
	outsideTests := func(test string) bool { return !strings.HasPrefix(test, "./tests/") }
	if slices.ContainsFunc(p.tests, outsideTests) || len(p.tests) == 0 && !p.hasTestIn("tests") {
		return testRun{command: cargoTest, whyNoReport: "its tests are compiled with the source files, and not from tests/"}
	}
	targets := []string{"*"}
	if slices.Equal(p.folders(), []string{"./tests"}) { // only these files are targets of their own
		targets = lists.Map(p.tests, func(test string) string { return strings.TrimSuffix(path.Base(test), ".rs") })
	}
	command := "set -o pipefail && " + cargoTest + " --no-fail-fast"
	for _, target := range targets {
		command += " --test=" + shellQuote(target)
	}
	return testRun{command: command + ` | tee "$report"`}
}
