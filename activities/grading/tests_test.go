package grading

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/grading/testreport"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

func TestTestsOfOneNameCountApart(t *testing.T) {
	expected := []expectedTest{{"works", "add"}, {"works", "sub"}, {"alone", "other"}, {"twin", ""}, {"twin", ""}, {"twin", ""}}
	reported := []testreport.Test{
		{Name: "works", Suites: "sub", Status: testreport.Failed}, {Name: "works", Suites: "add"}, {Name: "works", Suites: "the agent's own"},
		{Name: "alone", Suites: "renamed"}, {Name: "twin", Status: testreport.Failed}, {Name: "twin"}, {Name: "twin"},
	}
	for name, c := range map[string]struct {
		listed []tasks.Test
		want   map[string]bool
	}{
		"none listed": {nil, map[string]bool{
			"c/add::works": true, "c/sub::works": false, "c/alone": true, "c/twin #1": true, "c/twin #2": true, "c/twin #3": false,
		}},
		"a listed name stands for all": {[]tasks.Test{{Name: "works"}, {Name: "twin"}, {Name: "absent"}}, map[string]bool{
			"c/works": false, "c/alone": true, "c/twin": false, "c/absent": false,
		}},
		"listed with its suite": {[]tasks.Test{{Name: "add::works"}, {Name: "twin"}}, map[string]bool{
			"c/add::works": true, "c/sub::works": false, "c/alone": true, "c/twin": false,
		}},
	} {
		got := map[string]bool{}
		for _, result := range perTest(checkRun{dueCheck: dueCheck{Check: tasks.Check{Name: "c", Tests: c.listed}}, tests: reported}, expected) {
			got[result.Name] = result.Passed
		}
		require.Equal(t, c.want, got, name)
	}
}

func TestATestPassesOnlyIfItIsReportedAndNeverFails(t *testing.T) {
	const passed, skipped, failed = testreport.Passed, testreport.Skipped, testreport.Failed
	for want, reports := range map[bool][][]testreport.Status{
		true:  {{passed}, {passed, skipped}, {passed, passed}},
		false: {{}, {skipped}, {failed}, {passed, failed}},
	} {
		for _, statuses := range reports {
			check := checkRun{dueCheck: dueCheck{Check: tasks.Check{Name: "c"}}}
			for _, status := range statuses {
				check.tests = append(check.tests, testreport.Test{Name: "t", Status: status})
			}
			require.Equal(t, want, perTest(check, []expectedTest{{Name: "t"}})[0].Passed, statuses)
		}
	}
}

func TestTestsWithNoTermsShareTheChecksWeight(t *testing.T) {
	check := tasks.Check{Name: "c", Weight: 6, Tests: []tasks.Test{{Name: "a", Required: true}, {Name: "b", Weight: 5}, {Name: "c"}}}
	var weights []float64
	for _, result := range perTest(checkRun{dueCheck: dueCheck{Check: check}}, []expectedTest{{Name: "d"}, {Name: "e"}}) {
		weights = append(weights, result.Weight)
	}
	require.Equal(t, []float64{0, 5, 2, 2, 2}, weights)
}
