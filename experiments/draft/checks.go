package draft

import (
	"embed"
	"fmt"
)

const (
	// reportFile lies at the top of the workspace. No runner or compiler picks up a hidden file with no extension.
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
