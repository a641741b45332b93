package fairness

import (
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

const maxCaseLines = 15

// Case returns the new test code that a test's title comes from: a row of a table, or a short test. It is "" if there is none.
func (c Change) Case(title string) string {
	last := title[strings.LastIndex(title, " > ")+1:]
	for _, s := range c.tests {
		for _, l := range s.added {
			isTitle := func(literal string) bool { return 2*len(literal) > len(last) && strings.Contains(last, literal) }
			if !l.declaresTest(title) && !slices.ContainsFunc(l.literals, isTitle) {
				continue
			}
			if code := caseAt(s.after[l.index:]); len(code) <= maxCaseLines {
				return strings.Join(code, "\n")
			}
		}
	}
	return ""
}

func (l line) declaresTest(title string) bool {
	function, _, _ := strings.Cut(title, "[") // pytest puts parameters there
	return function != "" && firstGroup(declaresFunction, strings.TrimSpace(l.bare)) == function
}

var (
	// The string that follows is the title of a test, or of a row in a table of cases.
	startsTitle  = regexp.MustCompile("^\\W*(?:(?i:name|desc|description|title|testname): *|(?:t\\.Run|it|test|specify)[( ])[\"'`]")
	testFunction = regexp.MustCompile(`^(Test[A-Z_]|test_)`)
)

const minTitleWords = 3 // a shorter string is more likely data

// Titles lists the titles of the cases that the tests add, also of those that pass before the change.
func (c Change) Titles() (titles []string) {
	for _, l := range addedIn(c.tests) {
		title := firstGroup(declaresFunction, strings.TrimSpace(l.bare))
		if !testFunction.MatchString(title) {
			title = ""
		}
		if startsTitle.MatchString(l.bare) && len(l.literals) > 0 && len(strings.Fields(l.literals[0])) >= minTitleWords {
			title = l.literals[0]
		}
		if title != "" && !slices.Contains(titles, title) {
			titles = append(titles, title)
		}
	}
	return titles
}

// TiedToInternals returns those of the tests, by title, that call or replace a private function whose signature
// the solution changes. Only the very same solution would pass them.
func (c Change) TiedToInternals(titles []string) (tied []string) {
	changed := words{}
	for _, s := range c.solution {
		for _, declared := range s.changedDeclarations() {
			changed[declared.Name] = isPrivate(declared.Name) && !declared.isNew
		}
	}
	for _, s := range c.tests {
		for _, l := range s.after {
			if !declaresFunction.MatchString(strings.TrimSpace(l.bare)) {
				continue
			}
			used := word.FindAllString(strings.Join(caseAt(s.after[l.index:]), "\n"), -1)
			if slices.ContainsFunc(used, func(name string) bool { return changed[name] }) {
				tied = append(tied, lists.Filter(titles, l.declaresTest)...)
			}
		}
	}
	return tied
}

// caseAt returns the first line, with all that belongs to it.
func caseAt(lines []line) []string {
	first := lines[0]
	// A field such as `input:` stands among the other fields of its case.
	key := writesOption.FindStringIndex(first.bare)
	isField := key != nil && key[0] == first.indent()
	code := []string{first.code[first.indent():]}
	for _, l := range lines[1:] {
		closes := len(code) > 1 && strings.IndexAny(strings.TrimSpace(l.bare), "})]") == 0 || strings.TrimSpace(l.bare) == "end"
		if strings.TrimSpace(l.code) == "" {
			continue
		}
		if l.indent() < first.indent() || l.indent() == first.indent() && !isField && !closes {
			break
		}
		code = append(code, l.code[first.indent():])
	}
	return code
}
