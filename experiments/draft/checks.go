package draft

import (
	"context"
	"embed"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

const (
	// reportFile is at the top of the workspace. It is hidden and has no extension, so no runner or compiler picks it up.
	reportFile    = ".nightlab-report"
	nameReport    = `report="$PWD/` + reportFile + `"`
	unknownRunner = "it is not plain how this project runs its tests"
	placeholder   = `echo 'Replace this line of task.yaml with the command that runs the tests.' && false`
	// Without a suffix, the project's own runner would find the copies and fail on them.
	checkSuffix = ".check"
)

// reporters are for the runners that cannot write a report beside their usual output.
//
//go:embed reporters
var reporters embed.FS

// Check is a check as task.yaml has it.
type Check struct {
	Name, Run, Report string
	Skip              []string
	Until             int
	Timeout           time.Duration

	// Others is set if it runs the tests that the task's commits leave alone.
	Others bool
	// WhyNoReport is set if only its exit code counts.
	WhyNoReport string
}

// addChecks gives a ticket its checks, and the task the files that they need. suffix tells the tickets of a chain apart.
func (t *Task) addChecks(ctx context.Context, ticket *Ticket, projects []project, suffix string) error {
	placeScript := "place" + suffix + ".sh"
	if err := t.addPlaceScript(ctx, placeScript, "files"+suffix); err != nil {
		return err
	}
	place := `bash "$CHECKS/` + placeScript + `"`
	var others []Check
	for _, p := range projects {
		runs := p.test(p).runs
		for _, run := range runs {
			name := "tests" + suffix
			if len(projects) > 1 || len(runs) > 1 {
				name = fmt.Sprintf("%s-tests%s-%d", p.name, suffix, len(ticket.Checks)+1)
			}
			check := Check{Name: name, Run: and(place, nameReport, in(p.dir, run.changed)), Report: reportFile}
			if run.whyNoReport != "" {
				check = Check{Name: name, Run: and(place, in(p.dir, run.changed)), WhyNoReport: run.whyNoReport}
			}
			ticket.Checks = append(ticket.Checks, check)
			if run.others != "" && len(t.Tickets) == 1 {
				name = "other-" + strings.Replace(name, "tests"+suffix, "tests", 1)
				t.checkFiles[name+".txt"] = strings.Join(run.otherPaths, "\n") + "\n"
				list := `mapfile -t others < "$CHECKS/` + name + `.txt"`
				others = append(others, Check{Name: name, Run: and(place, nameReport, list, in(p.dir, run.others)), Report: reportFile, Others: true})
			}
			if run.reporter != "" {
				text, err := reporters.ReadFile("reporters/" + run.reporter)
				if err != nil {
					return err
				}
				t.checkFiles[run.reporter] = string(text)
			}
		}
	}
	if ticket.Checks = append(ticket.Checks, others...); len(ticket.Checks) == 0 {
		ticket.Checks = []Check{{Name: "tests" + suffix, Run: and(place, placeholder), WhyNoReport: unknownRunner}}
	}
	return nil
}

// addPlaceScript stores the tests that the tickets so far have changed, and a script that puts them in place.
func (t *Task) addPlaceScript(ctx context.Context, name, folder string) error {
	latest := map[string]change{}
	for _, ticket := range t.Tickets {
		for _, test := range ticket.Commit.tests {
			latest[test.path] = test
		}
	}
	tests := slices.SortedFunc(maps.Values(latest), func(a, b change) int { return strings.Compare(a.path, b.path) })
	script := []string{"# Puts the hidden tests into the copy of the workspace that is being graded.", "set -e"}
	for _, test := range tests {
		script = append(script, "rm -rf "+shellQuote("./"+test.path))
	}
	for _, test := range kept(tests) {
		content, err := t.repository.blob(ctx, test.blob)
		if err != nil {
			return err
		}
		target, stored := shellQuote("./"+test.path), folder+"/"+test.path+checkSuffix
		if dir := path.Dir(test.path); dir != "." {
			script = append(script, "mkdir -p "+shellQuote("./"+dir))
		}
		if test.mode == linkMode {
			script = append(script, "ln -s -- "+shellQuote(content)+" "+target)
			continue
		}
		mode := "644"
		if test.mode == executableMode {
			mode = "755"
		}
		t.checkFiles[stored] = content
		script = append(script, fmt.Sprintf(`install -m %s "$CHECKS"/%s %s`, mode, shellQuote(stored), target))
	}
	t.checkFiles[name] = strings.Join(script, "\n") + "\n"
	return nil
}
