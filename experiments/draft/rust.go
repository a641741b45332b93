package draft

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

var rust = &language{
	name: "rust", image: "rust:1", manifests: []string{"Cargo.toml"}, runnable: regexp.MustCompile(`\.rs$`),
	install: installRust, test: testRust,
}

// installRust compiles the dependencies, for crates that have the project's manifests and no code.
func installRust(ctx context.Context, p project) (installation, error) {
	files, err := p.tree.named(ctx, "Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml")
	if err != nil {
		return installation{}, err
	}
	var crates []string
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if path.Base(file) != "Cargo.toml" {
			continue
		}
		var name string
		if files[file], name = withoutTargets(files[file]); name != "" {
			files[path.Join(path.Dir(file), "src/lib.rs")], crates = "", append(crates, name)
		}
	}
	// Cargo would take the empty crates for builds of the real ones, whose files are older.
	forget := withArgs("for crate in", crates) + `; do rm -rf target/debug/.fingerprint/"$crate"-????????????????; done`
	root := p.dir
	for dir := p.dir; dir != "."; {
		if dir = path.Dir(dir); strings.Contains(files[path.Join(dir, "Cargo.toml")], "[workspace") {
			root = dir
		}
	}
	return installation{
		requires: []string{"cargo"}, ignore: []string{"target/", "Cargo.lock"},
		dependencies: []Install{{Run: and(in(p.dir, "cargo fetch && { cargo test --offline --no-run || true; }"), in(root, forget)), Files: files}},
		setup:        []string{in(p.dir, "cargo fetch")},
	}, nil
}

// withoutTargets cuts a manifest down to what decides its dependencies, and gives the crate's name.
func withoutTargets(text string) (manifest, name string) {
	var tables map[string]any // a manifest has tables of many shapes, which are only passed on
	if toml.Unmarshal([]byte(text), &tables) != nil {
		return text, "" // Cargo will say what is wrong
	}
	maps.DeleteFunc(tables, func(key string, _ any) bool {
		return slices.Contains([]string{"lib", "bin", "test", "bench", "example", "badges", "lints"}, key)
	})
	if crate, ok := tables["package"].(map[string]any); ok {
		name, _ = crate["name"].(string)
		maps.DeleteFunc(crate, func(key string, _ any) bool {
			return !slices.Contains([]string{"name", "version", "edition", "rust-version", "resolver", "workspace"}, key)
		})
	}
	cut, _ := toml.Marshal(tables) // it was just read from TOML
	return string(cut), name
}

const cargoTest = "cargo test --offline"

// testRust writes a report only for tests in tests/. Otherwise the report would require
// the tests inside the solution's source files, whose names the agent would have to guess.
func testRust(p project) testPlan {
	isTarget := func(test string) bool { return path.Dir(test) == "tests" }
	outsideTests := func(test string) bool { return !strings.HasPrefix(test, "./tests/") }
	asOption := func(test string) string { return "--test=" + strings.TrimSuffix(path.Base(test), ".rs") }
	changed, others := lists.Map(p.tests, asOption), lists.Map(lists.Filter(p.others, isTarget), asOption)
	if slices.ContainsFunc(p.tests, outsideTests) || len(changed)+len(others) == 0 {
		return testPlan{runs: []testRun{{changed: cargoTest, whyNoReport: "its tests are compiled with the source files, and not from tests/"}}, suite: cargoTest}
	}
	if !slices.Equal(foldersOf(p.tests), []string{"./tests"}) { // only these files are targets of their own
		changed, others = []string{"--test=*"}, nil
	}
	run := onFiles("set -o pipefail && "+cargoTest+" --no-fail-fast", changed, others)
	const toReport = ` | tee "$report"`
	if run.changed += toReport; run.others != "" {
		run.others += toReport
	}
	return testPlan{runs: []testRun{run}, suite: cargoTest}
}
