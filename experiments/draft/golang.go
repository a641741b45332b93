package draft

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

var golang = &language{name: "go", manifests: []string{"go.mod"}, runnable: regexp.MustCompile(`_test\.go$`), commands: goCommands}

func goCommands(p project) commands {
	packages := p.folders()
	if len(packages) == 0 {
		packages = []string{"./..."}
	}
	return commands{
		requires: []string{"go"},
		// Without a filled cache, every trial and every check would compile the standard library.
		setup:  []string{"go mod download", "go build testing/...", "go test -exec=true ./... || true   # fills the build cache"},
		checks: []testRun{{command: withArgs("go test -count=1 -json", packages) + ` > "$report"`}},
		suite:  "go test ./...",
	}
}

// withoutAddedGoTests removes the test files that the commit does not have. Go compiles a
// package's tests together, so one of the agent's could clash with a hidden one by name.
func (p project) withoutAddedGoTests() (script []string) {
	own := map[string][]string{}
	for _, folder := range p.folders() {
		own[path.Join(p.dir, folder)] = nil
	}
	for file := range p.commit.blobs {
		if known, tested := own[path.Dir(file)]; tested && golang.runnable.MatchString(file) {
			own[path.Dir(file)] = append(known, shellQuote(path.Base(file)))
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(own)) {
		slices.Sort(own[dir])
		script = append(script,
			"for file in "+shellQuote(strings.TrimSuffix("./"+dir, "/."))+"/*_test.go; do # a test that the agent added could clash with these by name",
			`  case "${file##*/}" in `+strings.Join(own[dir], " | ")+`) ;; *) rm -rf "$file" ;; esac`,
			"done")
	}
	return script
}
