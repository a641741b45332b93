package grading

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/grading/testreport"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// expectedTest is a test that must be in a check's report.
type expectedTest struct {
	Name   string `json:"name"`
	Suites string `json:"suites,omitempty"`
}

// testLists holds, by check, the tests that the solution runs. They never come from the work
// being graded, which could remove tests.
type testLists map[string][]expectedTest

// solutionTests finds the test lists by running the checks on the solution, up to the last
// ticket that has one. The lab remembers them.
func (g grader) solutionTests(ctx context.Context) (testLists, error) {
	g = g.at(min(g.Ticket, g.Task.Solved()))
	if !slices.ContainsFunc(g.checks, dueCheck.hasReport) {
		return nil, nil
	}
	found, err := remember(g, testListMemos, func(g grader) (testLists, error) {
		ran, err := g.onSolution(ctx)
		if err != nil {
			return nil, err
		}
		return listTests(ran)
	})
	if err != nil {
		return nil, fmt.Errorf("listing the tests that the solution runs: %w", err)
	}
	return found, nil
}

const testListMemos = "rosters"

func listTests(onSolution run) (testLists, error) {
	found := testLists{}
	for _, check := range lists.Filter(onSolution, checkRun.hasReport) {
		counted := lists.Filter(check.tests, func(test testreport.Test) bool {
			_, leftOut := slices.BinarySearch(check.Skip, test.Name)
			return test.Status != testreport.Skipped && !leftOut
		})
		// An incomplete list would be remembered, and leave tests out of every later grading.
		if len(counted) == 0 || check.broken != "" || check.cause != "" {
			why := cmp.Or(check.broken, string(check.cause), "all are skipped")
			return nil, fmt.Errorf("check %s: no test counts: %s\n%s", check.Name, why, check.output)
		}
		found[check.Name] = lists.Map(counted, func(test testreport.Test) expectedTest { return expectedTest{test.Name, test.Suites} })
	}
	return found, nil
}

// maxExplained is how many of a check's failed tests keep their message.
const maxExplained = 100

// entry is one result of a check with a report, and the reported tests that decide it.
type entry struct {
	tests  []testreport.Test
	needed int // how many of them must pass
	spared int // how many of them may fail
}

// entriesOf returns the tests that count, by name. Tests that share a name are told apart by their
// suites, and then by number. A name that the check lists covers all tests of that name.
func entriesOf(check checkRun, expected []expectedTest) map[string]entry {
	reported := lists.GroupBy(check.tests, func(test testreport.Test) string { return test.Name })
	listed := map[string]bool{}
	for _, test := range check.Tests {
		listed[test.Name] = true
	}
	entries := map[string]entry{}
	for name, namesakes := range lists.GroupBy(expected, func(test expectedTest) string { return test.Name }) {
		if len(namesakes) == 1 || listed[name] {
			entries[name] = entry{tests: reported[name], needed: len(namesakes)}
			continue
		}
		bySuites := lists.GroupBy(reported[name], func(test testreport.Test) string { return test.Suites })
		for suites, same := range lists.GroupBy(namesakes, func(test expectedTest) string { return test.Suites }) {
			addNumbered(entries, strings.TrimPrefix(suites+"::"+name, "::"), bySuites[suites], len(same))
		}
	}
	for name := range listed {
		if _, found := entries[name]; !found {
			entries[name] = entry{tests: reported[name], needed: 1}
		}
	}
	return entries
}

// addNumbered adds tests that nothing tells apart. The nth passes if n of them do.
func addNumbered(entries map[string]entry, name string, tests []testreport.Test, count int) {
	if count == 1 {
		entries[name] = entry{tests: tests, needed: 1}
		return
	}
	for n := 1; n <= count; n++ {
		entries[fmt.Sprintf("%s #%d", name, n)] = entry{tests: tests, needed: n, spared: count - n}
	}
}

// perTest returns one result for each test that counts, by name. The first that
// fails carries the command's output.
func perTest(check checkRun, expected []expectedTest) []notebook.CheckResult {
	entries := entriesOf(check, expected)
	var results []notebook.CheckResult
	failures := 0
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		result := notebook.CheckResult{Name: check.Name + "/" + name, Check: check.Name, TimedOut: check.timedOut, Output: check.broken}
		if check.broken == "" {
			result.Passed, result.Output = entries[name].judge()
		}
		for _, test := range entries[name].tests {
			result.Seconds += test.Seconds
		}
		if !result.Passed {
			failures++
			if failures == 1 && check.output != "" {
				result.Output += "\n\nThe check's output:\n" + check.output
			} else if failures > maxExplained {
				result.Output = ""
			}
		}
		results = append(results, result)
	}
	return weigh(check.dueCheck, results)
}

func (e entry) judge() (passed bool, why string) {
	why = "the test is missing from the report"
	for _, test := range e.tests {
		switch test.Status {
		case testreport.Failed:
			e.spared--
			if e.spared < 0 {
				return false, test.Message
			}
		case testreport.Skipped:
			why = strings.TrimSpace("the test was skipped\n" + test.Message)
		case testreport.Passed:
			e.needed--
		}
	}
	if e.needed > 0 {
		return false, why
	}
	return true, ""
}

// weigh sets the weights of a check's results. Tests without a weight of their own share the check's.
func weigh(check dueCheck, results []notebook.CheckResult) []notebook.CheckResult {
	own := map[string]tasks.Test{}
	for _, test := range check.Tests {
		if test.Required || test.Weight > 0 {
			own[check.Name+"/"+test.Name] = test
		}
	}
	for i := range results {
		result := &results[i]
		if test, named := own[result.Name]; named {
			result.Weight = test.Weight
		} else {
			result.Weight = check.Weight / float64(len(results)-len(own))
		}
		result.Ticket = check.ticket
	}
	return results
}
