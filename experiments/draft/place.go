package draft

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	placeScript = "place.sh"
	// Without a suffix, the project's own runner would find the copies and fail on them.
	checkSuffix = ".check"
)

// checkFiles gives the files of checks/: the commit's tests, and a script that puts them in place.
func (c *commit) checkFiles(ctx context.Context, projects []project) (map[string]string, error) {
	files := map[string]string{}
	script := []string{"# Puts the commit's tests into the copy of the workspace that is being graded.", "set -e"}
	for _, p := range projects {
		if p.language == golang {
			script = append(script, p.withoutAddedGoTests()...)
		}
	}
	for _, test := range c.tests {
		script = append(script, "rm -rf "+word("./"+test.path))
	}
	for _, test := range c.keptTests() {
		content, err := c.content(ctx, test.path)
		if err != nil {
			return nil, err
		}
		target, stored := word("./"+test.path), "files/"+test.path+checkSuffix
		if dir := path.Dir(test.path); dir != "." {
			script = append(script, "mkdir -p "+word("./"+dir))
		}
		if test.mode == linkMode {
			script = append(script, "ln -s -- "+word(content)+" "+target)
			continue
		}
		mode := "644"
		if test.mode == executableMode {
			mode = "755"
		}
		files[stored] = content
		script = append(script, fmt.Sprintf(`install -m %s "$CHECKS"/%s %s`, mode, word(stored), target))
	}
	files[placeScript] = strings.Join(script, "\n") + "\n"
	return files, nil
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
			own[path.Dir(file)] = append(known, word(path.Base(file)))
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(own)) {
		slices.Sort(own[dir])
		script = append(script,
			"for file in "+word(strings.TrimSuffix("./"+dir, "/."))+"/*_test.go; do # a test that the agent added could clash with these by name",
			`  case "${file##*/}" in `+strings.Join(own[dir], " | ")+`) ;; *) rm -rf "$file" ;; esac`,
			"done")
	}
	return script
}
