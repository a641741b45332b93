package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/preflight"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

const secretLine = "the answer that only the solution knows"

func creates(name, line string) string {
	return fmt.Sprintf("--- /dev/null\n+++ b/%s\n@@ -0,0 +1 @@\n+%s\n", name, line)
}

// provable is a task of two tickets, with the given line 1 and last check.
func provable(name, first, check string) files {
	return files{
		"tasks/" + name + "/task.yaml": first + `
tickets:
  - prompt: One.
    solution: 1.patch
    checks: [{name: one, run: test -f one}]
  - prompt: Two.
    solution: 2.patch
    checks:
      - {name: two, run: '` + check + `'}
`,
		"tasks/" + name + "/1.patch": creates("one", secretLine),
		"tasks/" + name + "/2.patch": creates("two", "2"),
	}
}

var soundProject = provable("sound", "start: [echo up > /tmp/service]", "test -f two").with(files{
	"experiment.yaml": `
{{common}}
attempts: 2
verify: ['test -f /tmp/service && test -z "$CHECKS"']
arms:
  control: {}
  other: {prompt: {append: Be brief.}}
`,
	"model.yaml": `
behaviours:
  - {when: {ticket: One.}, steps: [bash: touch one, say: Done.]}
  - {when: {ticket: Two.}, steps: [bash: touch two, say: Done.]}
`,
})

func (p *project) check(code int) (problems []string, report preflight.Report) {
	p.t.Helper()
	require.NoError(p.t, json.Unmarshal([]byte(p.nightlab("check", "experiment.yaml", "--format", "json").exits(code).stdout), &report))
	for _, f := range report.Findings {
		if f.Status != preflight.OK {
			problems = append(problems, fmt.Sprintf("%s %s %s:%d", f.Status, f.Kind, f.File, f.Line))
		}
	}
	return problems, report
}

func TestCheckFindsEveryFault(t *testing.T) {
	long := "Read the whole ticket before you begin, then read it again, and only then decide what to change first."
	p := newProject(t, soundProject.
		with(provable("broken", "", "echo no tests ran; exit 1")).
		with(provable("free", "", "true")).
		with(provable("leaky", "setup: [echo '+"+secretLine+"' > ~/.cache.db]", "test -f two")).
		with(provable("misfit", "setup: [touch two]", "test -s two")).
		with(provable("unready", "setup: [exit 3]", "test -f two")).
		with(files{
			"tasks/idle/task.yaml": "tickets: [{prompt: Rest., checks: [{name: any, run: 'true'}]}]",
			"experiment.yaml": `
{{common}}
where: name != "sound"
arms:
  control: {}
  long: {prompt: {append: "` + long + `"}}
  same:
    verify: ['true', 'test ! -f ~/.cache.db']
`,
		}))
	p.model.reject(anyCall, http.StatusNotFound, "no such model")
	problems, report := p.check(1)
	require.Equal(t, []string{
		"fail solution tasks/broken/task.yaml:8",
		"warn free_ticket tasks/free/task.yaml:8",
		"warn unproven tasks/idle/task.yaml:1",
		"fail idle tasks/idle/task.yaml:1",
		"fail verify experiment.yaml:9",
		"warn leak tasks/leaky/task.yaml:4",
		"fail solution tasks/misfit/task.yaml:7",
		"fail setup tasks/unready/task.yaml:1",
		"fail model experiment.yaml:2",
		"warn identical experiment.yaml:8",
	}, problems)
	require.Equal(t, "no tests ran", report.Findings[0].Output)
	require.Contains(t, report.Findings[len(report.Findings)-2].Output, long)
	require.Equal(t, 1, p.model.count(), "three arms share one model")
}

func TestCheckFindsAFlakyCheckAndTakesBackItsProof(t *testing.T) {
	// With no sandbox, a check can remember its last run.
	p := newProject(t, provable("flaky", "", "test -f two && { test ! -d {{project}}/on || rmdir {{project}}/on/x 2>/dev/null || ! mkdir {{project}}/on/x; }").with(files{
		"experiment.yaml": "tasks: [tasks/*]\nsandbox: {kind: none}\narms: {control: {agent: oracle}}",
	}))
	problems, _ := p.check(0)
	require.Empty(t, problems)
	p.write(files{"on/x/../mark": ""})
	problems, _ = p.check(1)
	require.Contains(t, problems, "fail repeat tasks/flaky/task.yaml:8")
	p.golden("run", p.run(2).failure())
}

func TestAnInterruptedCheckPrintsWhatItFound(t *testing.T) {
	p := newProject(t, provable("a-sound", "", "test -f two").
		with(provable("b-cut-short", "", "echo wrong; exit 1")).
		with(provable("c-not-begun", "", "test -f two")).
		with(files{"experiment.yaml": "{{common}}\nconcurrency: 1\narms: {control: {}}"}))
	// It waits while doing nothing is graded, which comes after its solution has failed.
	p.edit("tasks/b-cut-short/task.yaml", "run: test -f one", "run: 'test -f one || { {{gate}} idle; false; }'")
	gate := p.shut("idle")
	p.model.hold(anyCall)
	interrupted := func(format string) output {
		check := p.nightlab("check", "experiment.yaml", "--format", format)
		gate.await(check)
		check.stop(syscall.SIGINT)
		return check.exits(130)
	}
	printed := interrupted("table")
	p.golden("check", printed.stdout+printed.failure())
	require.Contains(t, printed.stderr, "0/3 tasks checked\n")

	var report preflight.Report
	require.NoError(t, json.Unmarshal([]byte(interrupted("json").stdout), &report))
	require.True(t, report.Incomplete)
	require.False(t, report.OK)
	require.Equal(t, []string{"b-cut-short", "c-not-begun"}, report.Unchecked)
}

func TestSharedFailuresAreSaidOnceAndWithoutColourCodes(t *testing.T) {
	const coloured = `printf "\033[1;31mFAILED\033[0m \033[2J\n"; exit 1`
	p := newProject(t, provable("a", "requires: [no-such-program]", "true").
		with(provable("b", "", coloured)).
		with(provable("c", "requires: [no-such-program]", "true")).
		with(provable("d", "", coloured)).
		with(files{"experiment.yaml": "tasks: [tasks/*]\nattempts: 1\narms: {control: {agent: oracle}}"}))
	p.golden("check", p.nightlab("check", "experiment.yaml").exits(1).stdout)
	p.golden("run", p.run(2).failure())

	p.edit("experiment.yaml", "tasks/*", "tasks/b")
	p.run(0, "--no-check")
	require.Contains(t, p.nightlab("show", "experiment/b/control/1").exits(0).stdout, ` FAILED \x1b[2J`)
}

func TestABrokenGraderStopsRunBeforeAnySpend(t *testing.T) {
	p := newProject(t, soundProject.with(provable("broken", "start: [touch /tmp/service]", "echo no tests ran; exit 1")))
	for range 2 {
		p.golden("run", p.run(2).failure())
	}
	require.Zero(t, p.model.count())

	p.run(0, "--no-check", "--smoke")
	require.Equal(t, []string{"broken"}, p.report().Unproven)

	p.edit("experiment.yaml", "attempts: 2", "attempts: 1\nname: without\nwhere: 'name not in [\"broken\"]'")
	ran := p.run(0)
	require.NotContains(t, ran.stderr, "proving")
	p.golden("report without the task", withoutTables(ran.stdout))
}

func TestAFailedVerifyStopsRunAndIsNoPartOfTheArm(t *testing.T) {
	p := newProject(t, soundProject)
	p.run(0, "--smoke")
	calls := p.model.count()
	p.edit("experiment.yaml", "test -f /tmp/service", "echo $((6*7)) is missing >&2; false")
	p.golden("run", p.run(2).failure())
	require.Equal(t, calls, p.model.count())
}

func TestATaskWithNoSolutionRunsUnproven(t *testing.T) {
	p := newProject(t, files{
		"experiment.yaml":      "tasks: [tasks/*]\nattempts: 1\narms: {control: {agent: nop}}",
		"tasks/idle/task.yaml": "tickets: [{prompt: Rest., checks: [{name: any, run: 'true'}]}]",
	})
	ran := p.run(0)
	p.golden("warnings", ran.warnings())
	require.Regexp(t, "unproven.*: idle", ran.stderr)
	p.golden("report", withoutTables(ran.stdout))
	p.golden("report", withoutTables(p.run(0).stdout))
}

func TestSmokeIsTheFirstBlockOfTheExperiment(t *testing.T) {
	p := newProject(t, soundProject)
	held := p.model.hold(anyCall)
	// Each kind of run must not pick up the other's interrupted workflow.
	interrupt := func(flags ...string) {
		before, run := held.arrived.Load(), p.start(flags...)
		run.until("a model call", func() bool { return held.arrived.Load() > before })
		run.stop(syscall.SIGINT)
	}
	interrupt()
	held.open()
	require.Contains(t, p.run(0, "--smoke").stderr, "nightlab show experiment/sound/other/1\n")
	require.Equal(t, map[string]float64{"sound/control/1": 1, "sound/other/1": 1}, p.trials().scores())
	require.Equal(t, notebook.SmokeRun, p.report().State)
	require.False(t, p.report().Finished)

	calls := p.model.count()
	p.run(0, "--smoke")
	require.Equal(t, calls, p.model.count())

	p.edit("experiment.yaml", "Be brief.}}", "Be brief.}}\n  third: {prompt: {append: Go.}}")
	held = p.model.hold(anyCall)
	interrupt("--smoke")
	held.open()
	calls = p.model.count()
	p.run(0)
	require.True(t, p.report().Finished)
	require.Equal(t, 4*2*2, p.model.count()-calls, "four trials remain, of two tickets of two turns")
}

func TestShellOpensAThrowawayCopy(t *testing.T) {
	const id = "experiment/sound/control/1"
	p := newProject(t, soundProject)
	held := p.model.hold(func(call request) bool { return strings.HasPrefix(call.prompt, "Two.") })
	run := p.start("--smoke")
	run.until("both trials' second ticket", func() bool { return held.arrived.Load() == 2 })
	require.Equal(t, "one\n", p.nightlab("shell", id, "--", "ls").exits(0).stdout)
	held.open()
	run.exits(0)

	piped := p.launch("bash", "-c", `echo 'ls; rm one; cat /tmp/service >&2; sleep 999 & exit 7' | "$0" shell "$1"`, binary, id).exits(7)
	require.Equal(t, "one\ntwo\n", piped.stdout)
	p.golden("standard error", piped.stderr)
	require.Equal(t, "one\ntwo\n", p.nightlab("shell", id, "--", "ls").exits(0).stdout)
	require.Equal(t, "one\n", p.nightlab("shell", id, "--ticket", "1", "--", "ls").exits(0).stdout)
	p.golden("later ticket", p.nightlab("shell", id, "--ticket", "3").exits(2).failure())
	p.golden("later attempt", p.nightlab("shell", "experiment/sound/control/2").exits(2).failure())
	p.golden("no dashes", p.nightlab("shell", id, "ls").exits(2).failure())
}
