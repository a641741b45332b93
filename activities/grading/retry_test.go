package grading

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// Each task here runs the agent's prog.sh, which must print 42.
const (
	fixProg = "echo 'echo 42' >prog.sh"
	hang    = "sleep 999"
	// Only scripts that hang meet this limit.
	timeout = "8s"
)

func progTask(start, check string, solved bool) files {
	task := files{"workspace/prog.sh": start + "\n", "task.yaml": "workspace: workspace\ntickets:\n- prompt: Go.\n  checks: [" + check + "]\n"}
	if solved {
		task["task.yaml"] += "  solution: 1.patch\n"
		task["1.patch"] = changing("prog.sh", start, "echo 42")
	}
	return task
}

const (
	plainCheck  = `{name: c, timeout: ` + timeout + `, run: '[ "$(. ./prog.sh)" = 42 ] || { . ./prog.sh; false; }'}`
	reportCheck = `{name: c, report: r.xml, tests: [t], run: '. ./prog.sh >out; f="<failure/>"; [ "$(cat out)" != 42 ] || f=; echo "<testsuite><testcase name=\"t\">$f</testcase></testsuite>" >r.xml'}`
)

func TestWhatOnlyTheAgentsFilesCauseIsItsZero(t *testing.T) {
	t.Parallel()
	newRig(t, native, progTask("echo 0", plainCheck, false)).expect(t, false, map[string]move{
		"fix":  {passes, fixProg},
		"hang": {fails, "echo '" + hang + "' >prog.sh"},
		"kill": {fails, "echo 'kill -9 $$' >prog.sh"},
	})
	newRig(t, native, progTask("echo 0", reportCheck, false)).expect(t, false, map[string]move{
		"fix with a report":   {passes, fixProg},
		"exit 0":              {fails, "echo 'exit 0' >prog.sh"},
		"a malformed report":  {fails, "echo 'echo nonsense >r.xml; exit 0' >prog.sh"},
		"a folder in its way": {fails, "mkdir r.xml"},
	})
	service := progTask("echo 0", plainCheck, false)
	service["task.yaml"] += "start: [bash prog.sh]\n"
	newRig(t, native, service).expect(t, false, map[string]move{
		"fix with a service": {passes, fixProg},
		"a broken service":   {fails, "echo 'echo 42; exit 3' >prog.sh"},
	})
}

func TestAHangThatTheTicketIsAboutIsAZero(t *testing.T) {
	t.Parallel()
	newRig(t, native, progTask(hang, plainCheck, true)).expect(t, false, map[string]move{"with a solution": {fails, "true"}})
	newRig(t, native, progTask(hang, plainCheck, false)).expect(t, false, map[string]move{"with none": {fails, "true"}})
}

func TestAGraderThatFailsOnAnyFilesGivesNoScore(t *testing.T) {
	t.Parallel()
	for name, task := range map[string]files{
		"no report": progTask("echo 0", `{name: c, report: r.xml, tests: [t], run: "true"}`, false),
		"killed":    progTask("echo 0", `{name: c, run: "kill -9 $$"}`, true),
	} {
		_, err := newRig(t, native, task).grade(t, fixProg, false)
		require.ErrorAs(t, err, new(*NoVerdict), name)
	}
}

// failing gives a task whose check first runs trouble, on as many of its runs as
// times. A server does the counting, since no file lasts from one run to the next.
func failing(t *testing.T, failure string, times int64) (files, *atomic.Int64) {
	var runs atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if runs.Add(1) <= times {
			w.WriteHeader(http.StatusTeapot)
		}
	}))
	t.Cleanup(server.Close)
	port := server.URL[strings.LastIndex(server.URL, ":")+1:]
	task := progTask("echo 0", `{name: c, timeout: `+timeout+`, run: '. "$CHECKS/check.sh"'}`, true)
	task["task.yaml"] += "allow_hosts: {checks: ['localhost:" + port + "']}\n"
	task["checks/check.sh"] = `exec 3<>/dev/tcp/127.0.0.1/` + port + `; printf 'GET / HTTP/1.0\r\n\r\n' >&3; read -r _ status _ <&3
[ "$status" = 200 ] || { ` + failure + `; }
[ "$(bash prog.sh)" = 42 ]`
	return task, &runs
}

func TestATransientFailureCostsNoScore(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		failure     string
		times, runs int64
	}{
		"none":             {"", 0, 1},
		"killed":           {"kill -9 $$", 1, 2},
		"a child killed":   {"bash -c 'kill -9 $$'; exit 1", 1, 2},
		"no space":         {"echo No space left on device; exit 1", 1, 2},
		"slow":             {hang, 1, 3},
		"killed, and long": {"kill -9 $$", 4, 5}, // the untouched files and the solution meet it too
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			task, runs := failing(t, c.failure+"\n:", c.times)
			graded, err := newRig(t, native, task).grade(t, fixProg, false)
			require.NoError(t, err)
			require.True(t, graded.Checks[0].Passed, graded.Checks[0].Output)
			require.Equal(t, c.runs, runs.Load())
		})
	}
}

func TestAnOrdinaryFailureIsRunOnce(t *testing.T) {
	t.Parallel()
	task, runs := failing(t, ":", 0)
	graded, err := newRig(t, native, task).grade(t, "echo 'echo 41' >prog.sh", false)
	require.NoError(t, err)
	require.False(t, graded.Checks[0].Passed)
	require.Equal(t, int64(1), runs.Load())
}

func TestAFactThatRestsOnAKilledRunIsNotRemembered(t *testing.T) {
	t.Parallel()
	task, runs := failing(t, "kill -9 $$", 3)
	r := newRig(t, native, task)
	g := newGrader(r.host, r.work)
	for _, wantRuns := range []int64{3, 4, 4} {
		_, err := remember(g, "fact", func(g grader) ([]notebook.CheckResult, error) { return g.without(t.Context(), g.Origin.Prepared) })
		require.NoError(t, err)
		require.Equal(t, wantRuns, runs.Load())
	}
}
