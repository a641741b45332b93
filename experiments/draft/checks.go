package draft

import (
	"context"
	"embed"
	"fmt"
	"path"
	"strings"
)

const (
	// reportFile is at the top of the workspace. It is hidden and has no extension, so no runner or compiler picks it up.
	reportFile = ".nightlab-report"
	nameReport = `report="$PWD/` + reportFile + `" &&` + "\n"

	placeTests  = `bash "$CHECKS/` + placeScript + `" &&` + "\n"
	placeholder = `echo 'Replace this line of task.yaml with the command that runs the tests.' && false`
)

// reporters are for the runners that cannot write a report beside their usual output.
//
//go:embed reporters
var reporters embed.FS

// check is a check as task.yaml has it.
type check struct{ Name, Run, Report string }

// draftedChecks holds the checks of a task's projects.
type draftedChecks struct {
	list      []check
	reporters map[string]string // their text, by name in checks/
	warnings  []string
}

func checksOf(projects []project) (draftedChecks, error) {
	drafted := draftedChecks{reporters: map[string]string{}}
	for _, p := range projects {
		runs := p.commands(p).checks
		for _, run := range runs {
			name := "tests"
			if len(projects) > 1 || len(runs) > 1 {
				name = fmt.Sprintf("%s-tests-%d", p.name, len(drafted.list)+1)
			}
			if err := drafted.add(name, p, run); err != nil {
				return draftedChecks{}, err
			}
		}
	}
	if len(drafted.list) == 0 {
		drafted.list = []check{{Name: "tests", Run: placeTests + placeholder}}
		drafted.warnings = []string{"it is not plain how this project runs its tests; replace the placeholder under checks, which `nightlab check` refuses"}
	}
	return drafted, nil
}

func (d *draftedChecks) add(name string, p project, run testRun) error {
	if run.whyNoReport != "" {
		d.list = append(d.list, check{Name: name, Run: placeTests + p.fromTop(run.command)})
		d.warnings = append(d.warnings, fmt.Sprintf(
			`the check %q has no report, because %s; code that exits 0 before the tests run would pass it, so add "report:" if the runner can write one`,
			name, run.whyNoReport))
		return nil
	}
	d.list = append(d.list, check{Name: name, Run: placeTests + nameReport + p.fromTop(run.command), Report: reportFile})
	if run.reporter == "" {
		return nil
	}
	text, err := reporters.ReadFile("reporters/" + run.reporter)
	d.reporters[run.reporter] = string(text)
	return err
}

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
		script = append(script, "rm -rf "+shellQuote("./"+test.path))
	}
	for _, test := range c.keptTests() {
		content, err := c.content(ctx, test.path)
		if err != nil {
			return nil, err
		}
		target, stored := shellQuote("./"+test.path), "files/"+test.path+checkSuffix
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
		files[stored] = content
		script = append(script, fmt.Sprintf(`install -m %s "$CHECKS"/%s %s`, mode, shellQuote(stored), target))
	}
	files[placeScript] = strings.Join(script, "\n") + "\n"
	return files, nil
}
