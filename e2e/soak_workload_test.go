package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/scriptserver"
)

// The workload is the soak's experiment. Each command adds a number to its ticket's
// log, and the trial scores 0 if any number is missing, doubled or out of order.
const (
	workloadTickets     = 3
	workloadSteps       = 4
	workloadConcurrency = 2
	workloadNudge       = "Mind the gap."
)

// workloadScores is by arm. Only a nudge given once, and a denial that held, earn the optional checks.
var workloadScores = map[string]float64{"control": 0.5, "steered": 1}

// The designs in which the workload runs.
const (
	fixedDesign      = "attempts: 2"
	forkedDesign     = "attempts: 2\ndesign: {fork: true}\nsnapshots: every_edit"
	sequentialDesign = "seed: 1\ndesign: {kind: sequential, effect: 0.4, fork: true}"
)

func newWorkload(t *testing.T, design string) *project {
	t.Helper()
	content := files{"experiment.yaml": fmt.Sprintf(`
%s
%s
concurrency: %d
arms:
  control: {}
  steered:
    rules:
      - {name: nudge, when: 'ticket == 2 && last.output contains "gap"', say: %s}
      - {name: guard, when: 'call.command contains "forbidden"', deny: Leave that.}
`, strings.Replace(common, "key_env:", "patience: 100ms, key_env:", 1), design, workloadConcurrency, workloadNudge)}
	task := "setup: echo ready > ~/ready\nstart: [\"(trap '' TERM; setsid sleep 999) &\"]\ntickets:\n"
	for ticket := 1; ticket <= workloadTickets; ticket++ {
		task += fmt.Sprintf(`  - prompt: March %d.
    solution: %[1]d.patch
    checks:
      - {name: log-%[1]d, run: 'test -s ~/ready && seq %[2]d | cmp - log-%[1]d'}
`, ticket, workloadSteps)
		patch := newFilePatch(fmt.Sprint("log-", ticket), "1", "2", "3", "4")
		if ticket == 2 {
			task += "      - {name: nudged, run: grep -qx 1 nudges, weight: 1}\n      - {name: spared, run: 'test -e nudges -a ! -e forbidden', weight: 1}\n"
			patch += newFilePatch("nudges", "1")
		}
		content[fmt.Sprintf("tasks/march/%d.patch", ticket)] = patch
	}
	content["tasks/march/task.yaml"] = task
	p := newProject(t, content)
	p.model.setScriptFunc(func(call request) http.Handler {
		script, err := scriptserver.Parse("march", fmt.Appendf(nil, "behaviours: [{delay: 5ms, steps: [{say: reply %d, repeat: forever%s}]}]", call.number, workloadStep(call)))
		if err != nil {
			panic(err)
		}
		return script
	})
	return p
}

func newFilePatch(name string, lines ...string) string {
	return fmt.Sprintf("diff --git a/%s b/%[1]s\nnew file mode 100644\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1,%d @@\n+%s\n", name, len(lines), strings.Join(lines, "\n+"))
}

// workloadStep is the rest of the model's next step. The model trusts every result but
// that of an interrupted call, after which it looks before it repeats the work.
func workloadStep(call request) string {
	var ticket, done int
	_, number, _ := strings.Cut(call.prompt, "March ")
	if _, err := fmt.Sscanf(number, "%d", &ticket); err != nil {
		panic(err)
	}
	unsure := false
	for _, result := range gjson.Get(call.body, `messages.#(role=="tool")#.content`).Array() {
		if unsure = strings.Contains(result.Str, "interrupted by a restart"); !unsure {
			done++
		}
	}
	command := fmt.Sprintf("echo %d >> log-%d", done+1, ticket)
	if unsure {
		command = fmt.Sprintf("grep -qx %d log-%d || %s", done+1, ticket, command)
	}
	// The other files give a snapshot something to do.
	command = fmt.Sprintf("for i in {1..8}; do echo $RANDOM$RANDOM > bulk-$i; done; %s; sleep 0.01", command)
	switch {
	case done == 1:
		command += "; echo gap"
	case ticket == 2 && done == workloadSteps:
		command = fmt.Sprintf("echo %d > nudges", strings.Count(call.body, workloadNudge))
	case ticket == 2 && done == workloadSteps+1:
		command = "touch forbidden"
	case done >= workloadSteps:
		return ""
	}
	return fmt.Sprintf(", bash: %q", command)
}
