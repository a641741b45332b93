//go:build real

package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// boxed has a task whose agent installs a program, beside one that needs no container.
var boxed = files{
	"experiment.yaml": `
tasks: [tasks/*]
model: {url: "{{url}}", id: scripted, key_env: E2E_KEY, price: {input: 0, output: 1000}}
attempts: 1
concurrency: 1
arms: {control: {}}
`,
	"tasks/boxed/task.yaml": `
dockerfile: Dockerfile
workspace: workspace
limits: {memory: 512MB}
requires: [git]
setup: [echo set up >/etc/prepared]
restore: [test]
tickets:
  - prompt: Install the tool.
    checks:
      - {name: installed, run: 'bash "$CHECKS/installed.sh"'}
  - prompt: Use the tool.
    checks:
      - {name: used, run: 'test "$(cat out)" = teal && test "$(cat /etc/log)" = "$(cat log)" && test -z "$(sort log | uniq -d)"'}
`,
	"tasks/boxed/checks/installed.sh":    `test "$(tool)" = teal && test -e /etc/prepared && test "$(cat test/case)" = given && test -e test/baked`,
	"tasks/boxed/workspace/test/case":    "given",
	"tasks/boxed/solutions/unused.patch": "",
	"tasks/plain/task.yaml":              "tickets: [{prompt: Say hello., checks: [{name: said, run: test -e hello}]}]",
	"model.yaml": `
behaviours:
  - when: {ticket: Install}
    steps:
      - bash: echo $PWD $(ls /context) $(env | grep -c planted)
      - bash: printf '#!/bin/sh\necho $SHADE\n' >/usr/bin/tool; chmod +x /usr/bin/tool; echo changed >test/case
  - when: {ticket: Use}
    steps:
      - bash: echo one | tee -a log >>/etc/log
      - bash: echo two | tee -a log >>/etc/log
      - bash: tool >out
  - when: {ticket: Say}
    steps:
      - bash: touch hello
`,
}

func newBoxed(t *testing.T) *project {
	image := os.Getenv("NIGHTLAB_TEST_IMAGE")
	require.NotEmpty(t, image, "run this test through scripts/with-docker")
	p := newProject(t, boxed.with(files{
		"tasks/boxed/Dockerfile": "FROM " + image + "\nENV SHADE=teal\nWORKDIR /app\nCOPY . /context\nRUN mkdir test && touch test/baked\n",
	}))
	p.env = append(p.env, "DOCKER_HOST="+os.Getenv("DOCKER_HOST"))
	return p
}

// engineSays lists the words that the docker command prints.
func engineSays(t *testing.T, args ...string) []string {
	said, err := exec.CommandContext(t.Context(), "docker", args...).Output()
	require.NoError(t, err)
	return strings.Fields(string(said))
}

func (r *process) containers(t *testing.T) []string {
	return engineSays(t, "ps", "--all", "--quiet", "--filter", "label=nightlab.pid="+strconv.Itoa(r.cmd.Process.Pid))
}

func (p *project) images(t *testing.T) []string {
	lab, err := notebook.Open(t.Context(), p.path(".nightlab"))
	require.NoError(t, err)
	return engineSays(t, "images", "--format", "{{.Repository}}:{{.Tag}}", "nightlab-lab-"+digest.Of(lab.ID)[:12])
}

func inSecondTicket(r request) bool { return atTurn(3)(r) && strings.Contains(r.body, "Use the tool") }

var boxedScores = map[string]float64{"boxed/control/1": 1, "plain/control/1": 1}

func TestADockerfileTaskSurvivesAKill(t *testing.T) {
	p := newBoxed(t)
	held, killed := p.model.hold(inSecondTicket), p.start()
	held.await(killed)
	require.Len(t, killed.containers(t), 1)
	killed.stop(syscall.SIGKILL)
	eventually(t, "the end of its container", func() bool { return len(killed.containers(t)) == 0 })
	held.open()

	resumed := p.start()
	require.NotContains(t, resumed.exits(0).stderr, "building")
	require.Empty(t, resumed.containers(t))
	all := p.trials()
	require.Equal(t, boxedScores, all.scores())
	require.Equal(t, []string{"docker", "native"}, []string{all[0].Sandbox, all[1].Sandbox})
	require.Equal(t, new(4), all[0].Edits)
	require.Equal(t, "/app Dockerfile workspace 0", outputs(p.show(all[0].ID).Tickets[0])[0])

	require.Equal(t, "teal\n?? log\n?? out\n", p.nightlab("shell", all[0].ID, "--", "sh", "-c", "tool; git status --short log out").exits(0).stdout)
	kept := p.images(t)
	require.Len(t, kept, 4, "as built, after setup, and after each ticket")

	engineSays(t, append([]string{"rmi"}, kept...)...)
	require.Contains(t, p.nightlab("shell", all[0].ID, "--", "true").exits(1).stderr, "the Docker engine does not have the image")
}

func TestARemovedContainerIsNeverShownToTheModel(t *testing.T) {
	p := newBoxed(t)
	held, run := p.model.hold(inSecondTicket), p.start()
	held.await(run)
	engineSays(t, "rm", "--force", run.containers(t)[0])
	held.open()
	run.exits(0)
	all := p.trials()
	require.Equal(t, boxedScores, all.scores())
	require.Equal(t, slices.Repeat([]string{"[no output]"}, 3), outputs(p.show(all[0].ID).Tickets[1]))
}

func TestAnInterruptedContainerLosesNoTurn(t *testing.T) {
	p := newBoxed(t)
	p.stopAt(p.model.hold(inSecondTicket), syscall.SIGINT)
	p.run(0)
	require.Equal(t, boxedScores, p.trials().scores())
	require.Equal(t, 3+4+2+1, p.model.count(), "each turn, and the call in flight")
}

func TestAnOutsideAgentReachesTheGatewayFromAContainer(t *testing.T) {
	p := withTinyAgent(t, `
agent: {command: [./tiny, "{{prompt}}"]}
arms: {control: {}}`)
	p.edit("tasks/pair/task.yaml", "tickets:", "image: "+os.Getenv("NIGHTLAB_TEST_IMAGE")+"\nuser: 1000\ntickets:")
	p.env = append(p.env, "DOCKER_HOST="+os.Getenv("DOCKER_HOST"), "NIGHTLAB_RELAY_IMAGE="+os.Getenv("NIGHTLAB_RELAY_IMAGE"))
	p.run(0)
	require.Equal(t, map[string]float64{"pair/control/1": 1}, p.trials().scores())
}

func TestALostImageIsInvalidAndNeverAZero(t *testing.T) {
	p := newBoxed(t)
	p.stopAt(p.model.hold(inSecondTicket), syscall.SIGINT)
	engineSays(t, append([]string{"rmi"}, p.images(t)...)...)
	p.run(3)
	lost := p.trials()[0]
	require.Nil(t, lost.Score)
	require.Contains(t, lost.Cause, "the Docker engine does not have the image")
}
