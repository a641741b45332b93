package draft

import "regexp"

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
		checks: []testRun{{command: with("go test -count=1 -json", packages) + ` > "$report"`}},
		suite:  "go test ./...",
	}
}
