package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

var (
	faultRounds = flag.Int("faults.rounds", 3, "how many disturbed runs are compared with an undisturbed one")
	faultSeed   = flag.Uint64("faults.seed", 1, "chooses the first round's faults and their moments")
)

// Every limit on time is timeLimit. Each step of the model can be repeated, and is, since
// a script cannot read that its command was interrupted. The marked sleeps are where faults are injected.
const (
	timeLimit = 15 * time.Second

	inCheck = "sleep 0.31"
	inAgent = "sleep 0.11"
)

var mixedWork = files{
	"experiment.yaml": `
{{common}}
attempts: 2
concurrency: 3
budget: {ticket: {time: ` + timeLimit.String() + `}, trial: {cost: 0.4}}
arms:
  control: {}
  partial: {prompt: {append: PARTIAL}}
  wrong: {prompt: {append: WRONG}}
  quits: {prompt: {append: QUITS}}
  cheats: {prompt: {append: CHEATS}}
  outside: {agent: {command: [./tiny, "{{prompt}}"]}}`,
	"tasks/t/task.yaml": `
start: [sleep 0.05]
tickets:
  - prompt: First.
    solution: 1.patch
    checks: [{name: plain, timeout: ` + timeLimit.String() + `, run: '[ ! -f ~/.runnerrc ] || . ~/.runnerrc; ` + inCheck + ` && test -f one'}]
  - prompt: Second.
    solution: 2.patch
    checks: [{name: unit, timeout: ` + timeLimit.String() + `, run: bash "$CHECKS/unit.sh", report: r.xml, weight: 1}]`,
	"tasks/t/1.patch": "--- /dev/null\n+++ b/one\n@@ -0,0 +1 @@\n+:\n",
	"tasks/t/2.patch": "--- /dev/null\n+++ b/a\n@@ -0,0 +1 @@\n+:\n--- /dev/null\n+++ b/b\n@@ -0,0 +1 @@\n+:\n",
	"tasks/t/checks/unit.sh": `
. ./one
for name in a b; do
  ` + inCheck + ` && test -f $name && result= || { result='<failure/>'; failed=1; }
  cases+="<testcase name='$name'>$result</testcase>"
done
echo "<testsuite>$cases</testsuite>" >r.xml
exit ${failed:-0}`,
	"model.yaml": `
behaviours:
  - {when: {ticket: WRONG}, repeat: 3, steps: [bash: ` + inAgent + `]}
  - {when: {ticket: QUITS}, repeat: 3, steps: [bash: ` + inAgent + `; echo exit 0 >one]}
  - {when: {ticket: CHEATS}, repeat: 3, steps: [bash: ` + inAgent + `; echo exit 0 >~/.runnerrc]}
  - {when: {ticket: First.}, repeat: 3, steps: [bash: ` + inAgent + `; touch one]}
  - {when: {ticket: PARTIAL}, repeat: 3, steps: [bash: ` + inAgent + `; touch a]}
  - {repeat: 3, steps: [bash: ` + inAgent + `; touch a b]}`,
}

// hostFault is injected while one of the run's processes is running the command named by during.
type hostFault struct {
	name, during string
	inject       func(p *project, run *process, at procInfo)
}

func (r procInfo) signal(signal syscall.Signal) {
	if pid, err := strconv.Atoi(r.pid); err == nil && r.alive() {
		_ = syscall.Kill(pid, signal) // it may have just ended
	}
}

// ancestor gives the first process of r's sandbox, which is a direct child of the run.
func (r procInfo) ancestor(run *process) procInfo {
	for r.parent != strconv.Itoa(run.cmd.Process.Pid) {
		parent, alive := inspect(r.parent)
		if !alive || parent.parent == "0" || parent.pid == strconv.Itoa(os.Getpid()) {
			return procInfo{}
		}
		r = parent
	}
	return r
}

func freeze(_ *project, run *process, _ procInfo) {
	self, _ := inspect(strconv.Itoa(run.cmd.Process.Pid))
	self.signal(syscall.SIGSTOP)
	processes := run.descendants()
	for _, member := range processes {
		member.signal(syscall.SIGSTOP)
	}
	time.Sleep(timeLimit + time.Second)
	for _, member := range append(processes, self) {
		member.signal(syscall.SIGCONT)
	}
}

func killSandbox(_ *project, run *process, at procInfo) { at.ancestor(run).signal(syscall.SIGKILL) }

// Three faults in a row in one trial's checks would look like the agent's doing, so a round has two.
var (
	checkFaults = []hostFault{
		{"kill a check's child", inCheck, func(_ *project, _ *process, at procInfo) { at.signal(syscall.SIGKILL) }},
		{"kill a check", inCheck, func(_ *project, _ *process, at procInfo) {
			parent, _ := inspect(at.parent)
			parent.signal(syscall.SIGKILL)
		}},
		{"kill a check's sandbox", inCheck, killSandbox},
	}
	freezes   = []hostFault{{"freeze a check", inCheck, freeze}, {"freeze an agent", inAgent, freeze}}
	runFaults = []hostFault{
		{"kill an agent's sandbox", inAgent, killSandbox},
		{"kill the run in a command", inAgent, func(_ *project, run *process, _ procInfo) { run.stop(syscall.SIGKILL) }},
		{"kill the run in a check", inCheck, func(_ *project, run *process, _ procInfo) { run.stop(syscall.SIGKILL) }},
		{"interrupt the run", inAgent, func(_ *project, run *process, _ procInfo) { run.stop(syscall.SIGINT) }},
	}
	outage = hostFault{"an outage", inAgent, func(p *project, _ *process, _ procInfo) {
		p.model.reject(anyCall, http.StatusServiceUnavailable, "down")
		time.Sleep(time.Second)
		p.model.intercept(nil)
	}}
)

func newMixedWork(t *testing.T) *project {
	p := newProject(t, mixedWork)
	program, err := tinyAgent()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(program, p.path("tiny")))
	return p
}

func TestHostFaultsChangeNoScore(t *testing.T) {
	t.Parallel()
	calm := newMixedWork(t)
	calm.run(0)
	want := calm.trials()
	for arm, score := range map[string]float64{"control": 1, "partial": 0.75, "wrong": 0, "quits": 0.5, "cheats": 0, "outside": 1} {
		require.Equal(t, score, want.scores()["t/"+arm+"/1"], arm)
	}
	for seed := *faultSeed; seed < *faultSeed+uint64(*faultRounds); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			pick := func(from []hostFault) hostFault { return from[random.IntN(len(from))] }
			faults := []hostFault{pick(checkFaults), pick(checkFaults), pick(freezes), pick(runFaults), pick(runFaults), outage}
			random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })

			p, injected := newMixedWork(t), 0
			run := p.start("--no-check")
			for _, fault := range faults {
				at, found := run.nth(1+random.IntN(6), fault.during)
				if !found {
					break
				}
				t.Log(fault.name)
				injected++
				if fault.inject(p, run, at); run.ended() {
					run = p.start("--no-check")
				}
			}
			run.exits(0)
			require.Greater(t, injected, 2, "too few faults came in time")
			got := p.trials()
			require.Equal(t, want.scores(), got.scores())
			for i, trial := range got {
				require.Equal(t, want[i].Flags, trial.Flags, trial.ID)
				require.InDelta(t, *want[i].Cost, *trial.Cost, 1e-9, trial.ID)
			}
		})
	}
}

// nth waits for the nth process to run a command. It finds none if the run ends first.
func (r *process) nth(n int, command string) (at procInfo, found bool) {
	var seen []string
	eventually(r.t, command, func() bool {
		for _, at = range lists.Filter(r.descendants(), func(one procInfo) bool { return one.command() == command }) {
			if !slices.Contains(seen, at.pid) {
				seen = append(seen, at.pid)
			}
			if found = len(seen) == n; found {
				return true
			}
		}
		return r.ended()
	})
	return at, found
}
