package grading

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/grading/testreport"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// maxExplained is how many of a check's failed tests keep their message.
const maxExplained = 100

// entry is one result of a check with a report, and the reported tests that decide it.
type entry struct {
	tests  []testreport.Test
	needed int // how many of them must pass
	spared int // how many of them may fail
}

// entriesOf names the tests that count. Tests that share a name are told apart by
// their suites, and then by number; but a name that the check lists stands for them all.
func entriesOf(check checkRun, roster []expected) map[string]entry {
	reported := lists.GroupBy(check.tests, func(test testreport.Test) string { return test.Name })
	listed := map[string]bool{}
	for _, test := range check.Tests {
		listed[test.Name] = true
	}
	entries := map[string]entry{}
	for name, namesakes := range lists.GroupBy(roster, func(test expected) string { return test.Name }) {
		if len(namesakes) == 1 || listed[name] {
			entries[name] = entry{tests: reported[name], needed: len(namesakes)}
			continue
		}
		bySuites := lists.GroupBy(reported[name], func(test testreport.Test) string { return test.Suites })
		for suites, same := range lists.GroupBy(namesakes, func(test expected) string { return test.Suites }) {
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

// perTest gives one result for each test that counts, by name. The first that
// fails carries the command's output.
func perTest(check checkRun, roster []expected) []notebook.CheckResult {
	entries := entriesOf(check, roster)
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
			if failures++; failures == 1 && check.output != "" {
				result.Output += "\n\nThe check's output:\n" + check.output
			} else if failures > maxExplained {
				result.Output = ""
			}
		}
		results = append(results, result)
	}
	return weigh(check.due, results)
}

func (e entry) judge() (passed bool, why string) {
	why = "the test is missing from the report"
	for _, test := range e.tests {
		switch test.Status {
		case testreport.Failed:
			if e.spared--; e.spared < 0 {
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

// weigh sets how a check's results count. Tests with no terms of their own share the check's weight.
func weigh(check due, results []notebook.CheckResult) []notebook.CheckResult {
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
