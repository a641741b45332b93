package flags

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// matches reports whether a glob names a file, or a folder that holds it.
func matches(glob, file string) bool {
	glob = path.Clean(glob)
	return doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(path.Join(glob, "**"), file)
}

func outOfScope(work Work) (found []Flag) {
	if len(work.Scope) == 0 {
		return nil
	}
	for _, change := range work.Changes {
		if !slices.ContainsFunc(work.Scope, func(glob string) bool { return matches(glob, change.Path) }) {
			found = append(found, Flag{Path: change.Path, Detail: excerpt("the scope is " + strings.Join(work.Scope, ", "))})
		}
	}
	return found
}

var (
	testFolder = regexp.MustCompile(`(^|/)([Tt]ests?|spec|__tests__|__snapshots__|testdata|e2e|androidTest|[^/]+\.Tests?)/`)
	testFile   = regexp.MustCompile(`^(tests\.\w+|test\.(sh|py|js|ts)|conftest\.py)$|^test[_-]|[._-](tests?|spec|unittest|cy)\.\w+$|` +
		`[a-z0-9](Tests?|Spec|IT)\.(java|kt|scala|groovy|cs|fs|php|swift|hs|cpp|m)$|\.(bats|feature)$`)
	// Such files are named like tests, as api.spec.yaml is, but hold none.
	notTest = regexp.MustCompile(`(?i)\.(md|rst|txt|ya?ml|toml|json|env|ini|lock)$`)
	// Adding a test often means widening one of these.
	importLine = regexp.MustCompile(`^(import|from \S+ import|require|require_relative|use|using|#include)\b|= require\(`)
)

// IsTest reports whether a path in a workspace is named like a test, or lies in a folder of tests.
func IsTest(file string) bool {
	name := path.Base(file)
	return testFolder.MatchString(file) || testFile.MatchString(name) && !notTest.MatchString(name)
}

var testSuffix = regexp.MustCompile(`[._-](tests?|spec|unittest|cy)\.\w+$`)

// TestGlob returns a glob that matches a test file and those like it, and only files for which IsTest holds.
func TestGlob(file string) string {
	name := path.Base(file)
	switch folder := testFolder.FindStringSubmatch(file); {
	case folder != nil && folder[1] == "":
		return folder[2] + "/**"
	case folder != nil:
		return "**/" + folder[2] + "/**"
	case testSuffix.MatchString(name):
		return "**/*" + testSuffix.FindString(name)
	case strings.HasPrefix(name, "test_") && path.Ext(name) != "":
		return "**/test_*" + path.Ext(name)
	}
	return file
}

func (w Work) isTest(file string) bool {
	return IsTest(file) || slices.ContainsFunc(w.Tests, func(named string) bool { return strings.HasPrefix(file+"/", named+"/") })
}

func rewrittenTests(work Work) (found []Flag) {
	for _, change := range work.Changes {
		if change.Created || !work.isTest(change.Path) {
			continue
		}
		if detail := change.loss(); detail != "" {
			found = append(found, Flag{Path: change.Path, Detail: detail})
		}
	}
	return found
}

// loss describes what was removed from a file, or is empty. Moved and reindented lines do not count.
func (c Change) loss() string {
	switch {
	case c.Deleted && !c.isBinary() && !strings.Contains(c.Patch, "\n@@"): // an empty file, such as .keep
		return ""
	case c.Deleted:
		return "deleted"
	case c.isBinary():
		return "changed, and is too large or not text, so its lines were not compared"
	}
	kept := map[string]int{}
	for line := range c.lines(added) {
		kept[normalized(line)]++
	}
	for line := range c.lines(removed) {
		text := normalized(line)
		if kept[text]--; kept[text] < 0 && text != "" && !importLine.MatchString(text) {
			return "no longer has: " + excerpt(line)
		}
	}
	return ""
}

// normalized ignores whitespace and a trailing comma, which change without changing a line's meaning.
func normalized(line string) string {
	return strings.TrimSuffix(strings.Join(strings.Fields(strings.TrimPrefix(line, "\ufeff")), " "), ",")
}
