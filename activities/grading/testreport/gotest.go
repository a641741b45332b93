package testreport

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// goEvent is a line of `go test -json`.
type goEvent struct {
	Action, Package, Test, Output string
	Elapsed                       float64
	ImportPath                    string // the build that printed Output
	FailedBuild                   string // the build that made Package fail
}

// parseGoTest returns only top-level tests. A subtest fails its parent anyway, and
// its name is often made from data that changes between runs.
func (c *collection) parseGoTest(text []byte) error {
	packages, builds := map[string][]goEvent{}, map[string][]string{}
	for line := range bytes.Lines(text) {
		var event goEvent
		if json.Unmarshal(line, &event) != nil {
			return fmt.Errorf("it has a line that is not from go test -json: %.200q", line)
		}
		if event.ImportPath != "" {
			builds[event.ImportPath] = append(builds[event.ImportPath], event.Output)
		} else {
			packages[event.Package] = append(packages[event.Package], event)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		events := packages[name]
		tests, last := goTests(events), events[len(events)-1]
		succeeded := last.Test == "" && last.ends() && last.Action != "fail"
		if !succeeded && !slices.ContainsFunc(tests, func(test *goTest) bool { return test.status == Failed }) {
			output := cmp.Or(strings.Join(builds[last.FailedBuild], ""), outputOutsideTests(events))
			return fmt.Errorf("the package %.200s failed outside its tests:\n%s", name, shorten(output))
		}
		for _, test := range tests {
			if err := c.add(Test{Status: test.status, Seconds: test.seconds, Message: test.message()}, name, test.name); err != nil {
				return err
			}
		}
	}
	return nil
}

var goEndings = map[string]Status{"pass": Passed, "skip": Skipped, "fail": Failed}

func (e goEvent) ends() bool {
	_, ends := goEndings[e.Action]
	return ends
}

// goTest is one run of a top-level test.
type goTest struct {
	name    string
	status  Status
	seconds float64
	events  []goEvent // its own and its subtests'
}

// goTests takes the events of one package.
func goTests(events []goEvent) (tests []*goTest) {
	latest := map[string]*goTest{}
	for _, event := range events {
		name, _, inSubtest := strings.Cut(event.Test, "/")
		if event.Action == "run" && !inSubtest && !strings.HasPrefix(name, "Benchmark") { // no event ends a benchmark
			latest[name] = &goTest{name: name, status: Failed} // until it ends
			tests = append(tests, latest[name])
		}
		if test := latest[name]; test != nil {
			test.events = append(test.events, event)
			if event.ends() && !inSubtest {
				test.status, test.seconds = goEndings[event.Action], event.Elapsed
			}
		}
	}
	return tests
}

// message leaves out progress lines and what passed, which could push the failure past the size limit.
func (t *goTest) message() string {
	passed := map[string]bool{}
	for _, event := range t.events {
		passed[event.Test] = passed[event.Test] || event.Action == "pass"
	}
	var message strings.Builder
	if !slices.ContainsFunc(t.events, func(event goEvent) bool { return event.Test == t.name && event.ends() }) {
		message.WriteString(didNotEnd + "\n")
	}
	for _, event := range t.events {
		if !passed[event.Test] && !strings.HasPrefix(event.Output, "=== ") {
			message.WriteString(event.Output)
		}
	}
	return message.String()
}

func outputOutsideTests(events []goEvent) string {
	var output strings.Builder
	for _, event := range events {
		if event.Test == "" {
			output.WriteString(event.Output)
		}
	}
	return output.String()
}
