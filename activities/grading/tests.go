package grading

import (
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

// perTest gives one result for each test of the roster, by name. The first that
// fails carries the command's output.
func perTest(check due, expected roster, suite suiteRun) []notebook.CheckResult {
	reported := lists.GroupBy(suite.tests, func(test testreport.Test) string { return test.Name })
	var results []notebook.CheckResult
	failures := 0
	for _, name := range slices.Sorted(maps.Keys(expected)) {
		result := notebook.CheckResult{Name: check.Name + "/" + name, Check: check.Name, TimedOut: suite.timedOut, Output: suite.broken}
		if suite.broken == "" {
			result.Passed, result.Output = judge(reported[name], expected[name])
		}
		for _, test := range reported[name] {
			result.Seconds += test.Seconds
		}
		if !result.Passed {
			if failures++; failures == 1 && suite.output != "" {
				result.Output += "\n\nThe check's output:\n" + suite.output
			} else if failures > maxExplained {
				result.Output = ""
			}
		}
		results = append(results, result)
	}
	return weigh(check, results)
}

// judge takes the tests that share one name, of which the solution ran so many.
func judge(tests []testreport.Test, expected int) (passed bool, why string) {
	why = "the test is missing from the report"
	for _, test := range tests {
		switch test.Status {
		case testreport.Failed:
			return false, test.Message
		case testreport.Skipped:
			why = strings.TrimSpace("the test was skipped\n" + test.Message)
		case testreport.Passed:
			expected--
		}
	}
	if expected > 0 {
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
