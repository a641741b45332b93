package draft

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
)

var golang = &language{
	name: "go", image: "golang:1", manifests: []string{"go.mod"}, runnable: regexp.MustCompile(`_test\.go$`),
	install: installGo, test: testGo,
}

const (
	// This compiles packages into the build cache, links nothing, and passes over those that do not build.
	goCompile = "go list -e -export"
	// Go rewrites the time of a cached file that it uses, and deletes old ones. Either would copy shared files into every workspace.
	goKeepCache = `find "$(go env GOCACHE)" -type f ! -newermt 2099-01-01 -exec touch -t 210001010000 {} +`
	goImports   = ".nightlab-imports"
)

func installGo(ctx context.Context, p project) (installation, error) {
	found := installation{
		requires:     []string{"go"},
		dependencies: []Install{{Run: and(goCompile+" testing/... os/exec text/template encoding/json net/http/httptest > /dev/null", goKeepCache)}},
		setup:        []string{in(p.dir, goCompile+" ./... > /dev/null")},
	}
	if p.has("vendor/modules.txt") {
		return found, nil
	}
	files, err := p.tree.named(ctx, "go.mod", "go.sum", "go.work", "go.work.sum")
	if err != nil {
		return found, err
	}
	files[path.Join(p.dir, goImports)] = p.requiredPackages(ctx)
	download := and("go mod download", "xargs -r "+goCompile+" < "+goImports+" > /dev/null", goKeepCache)
	found.dependencies = append(found.dependencies, Install{Run: in(p.dir, download), Files: files})
	return found, nil
}

var (
	goImport  = regexp.MustCompile(`"(.*)"`)
	goRequire = regexp.MustCompile(`(?m)^(?:require)?\s+(\S+) v`)
)

// requiredPackages lists the packages of other modules that the project imports, one a line.
func (p project) requiredPackages(ctx context.Context) string {
	const importLine = `^(import)?[[:space:]]+([[:alnum:]_.]+ )?"[[:alnum:].-]+\.[a-z]+/[^" ]+"`
	// git fails if nothing matches. A missing package is only compiled later.
	out, _ := p.tree.git(ctx, "grep", "-h", "-E", importLine, p.tree.hash, "--", path.Join(p.dir, "*.go"))
	modules := goRequire.FindAllStringSubmatch(p.manifest, -1)
	var packages []string
	for _, match := range goImport.FindAllStringSubmatch(out, -1) {
		if slices.ContainsFunc(modules, func(module []string) bool { return strings.HasPrefix(match[1]+"/", module[1]+"/") }) {
			packages = append(packages, match[1]+"\n")
		}
	}
	slices.Sort(packages)
	return strings.Join(slices.Compact(packages), "")
}

func testGo(p project) testPlan {
	const (
		test     = "go test -count=1 -vet=off -json" // vet is a linter
		toReport = ` > "$report"`
		// A package whose tests are all behind build tags would fail.
		withTests = ` $(go list -e -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}'` + otherPaths + ")"
	)
	changed := foldersOf(p.tests)
	run := testRun{changed: withArgs(test, changed) + toReport}
	others := slices.DeleteFunc(foldersOf(p.others), func(folder string) bool { return slices.Contains(changed, folder) })
	if len(changed) == 0 {
		run.changed = test + " ./..." + toReport
	} else if len(others) > 0 {
		run.others, run.otherPaths = test+withTests+toReport, others
	}
	return testPlan{runs: []testRun{run}, suite: "go test -vet=off ./..."}
}
