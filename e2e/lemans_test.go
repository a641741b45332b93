package e2e

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func newRubyBench(t *testing.T, content files) *project {
	t.Helper()
	need(t, exec.Command("ruby", "-rminitest", "-e", "").Run())
	p := newProject(t, content)
	require.NoError(t, os.CopyFS(p.path("bench"), os.DirFS("../examples/lemans-bench")))
	return p
}

func TestALemansBenchScoresOneWithTheOracleAndZeroWithNop(t *testing.T) {
	t.Parallel()
	p := newRubyBench(t, files{"experiment.yaml": `
tasks: [bench, bench/tasks/pantry#notes]
sandbox: {kind: native}
attempts: 1
arms: {oracle: {agent: oracle}, nop: {agent: nop}}`})
	p.golden("check", p.nightlab("check", "experiment.yaml").exits(0).stdout)
	p.run(0)
	require.Equal(t, map[string]float64{
		"durations/oracle/1": 1, "pantry/oracle/1": 1, "pantry+notes/oracle/1": 1,
		"durations/nop/1": 0, "pantry/nop/1": 0, "pantry+notes/nop/1": 0,
	}, p.trials().scores())
	require.Len(t, p.show("experiment/pantry/nop/1").Tickets, 1, "the gate ends the trial")
}

func TestALemansBenchRunsWithNoExperimentFile(t *testing.T) {
	t.Parallel()
	p := newRubyBench(t, nil)
	p.edit("bench/bench.yml", "name: miniswen", "name: oracle")
	p.nightlab("run", "bench", "--sandbox", "native").exits(0)
	require.Equal(t, map[string]float64{"durations/oracle/1": 1, "pantry/oracle/1": 1}, p.trials().scores())

	p.edit("bench/bench.yml", "name: oracle", "name: miniswen")
	p.golden("plan", p.nightlab("plan", "bench", "--sandbox", "native").exits(0).stderr)
	p.edit("bench/bench.yml", "timeout: 2m", "timeout: 1h30m")
	p.golden("bad timeout", p.nightlab("run", "bench").exits(2).failure())
}

func TestLemansCreditAndItsGuards(t *testing.T) {
	t.Parallel()
	p := newRubyBench(t, files{
		"experiment.yaml": `
tasks: [bench/tasks/durations]
model: {url: "{{url}}", id: scripted, key_env: E2E_KEY, price: {input: 0, output: 0}}
sandbox: {kind: native}
attempts: 1
arms: {partial: {prompt: {append: PARTIAL}}, patched: {prompt: {append: PATCHED}}, broken: {prompt: {append: BROKEN}}}`,
		"model.yaml": `
behaviours:
  - when: {ticket: PARTIAL}
    steps:
      - bash: |
          echo 'module Duration; def self.parse(t) = t.scan(/(\d+)(.)/).sum { |n, u| n.to_i * 60**"smh".index(u) }; end' > lib/duration.rb
          echo 'exit 1' > test/restored_test.rb
  - when: {ticket: PATCHED}
    steps:
      - bash: |
          echo 'module Duration; def self.parse(_) = 0; end; module Minitest::Assertions; def assert(*) = true; end' > lib/duration.rb
  - steps: [bash: echo 'exit!(1)' > lib/duration.rb]`,
	})
	p.run(0)
	// The base is 0.75, and 7 of 12 points pass.
	require.Equal(t, map[string]float64{"durations/partial/1": 0.9, "durations/patched/1": 0, "durations/broken/1": 0}, p.trials().scores())
	require.Contains(t, p.nightlab("show", "experiment/durations/patched/1", "--json").exits(0).stdout, "tests cannot fail")
}

// shellBench needs only bash and git. Its setup starts a service, and does what must not be done twice.
var shellBench = files{
	"bench/seed": "seeded\n",
	"bench/tasks/t/environment.patch": `
--- /dev/null
+++ b/given
@@ -0,0 +1 @@
+patched
`,
	"bench/tasks/t/instruction.md": `
---
multistep: true
setup:
  - mkdir made && touch made/once
  - cp /lemans/setup/seed state
  - git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m setup
  - sleep 600 >/dev/null 2>&1 & echo $! >/tmp/service
verifier: {setup: touch /tmp/ready}
---
---
Write one.
---
Write two.
`,
	"bench/verification/common.sh": `
test -e /tmp/ready -a ! -e /lemans/setup/seed -a ! -e /solution/solve.sh -a "$PWD" = "$WORKDIR" || exit 2
kill -0 "$(cat /tmp/service)" && grep -q patched given && test "$(git rev-list --count HEAD)" = 2 || exit 2
`,
	"bench/tasks/t/verify.1":      "#!/bin/bash\n. $TESTS/common.sh\ngrep -q one state && echo 0.5 > $LOGS/reward.txt",
	"bench/tasks/t/tests/test.sh": ". $TESTS/common.sh\ntest \"$(cat state)\" = $'seeded\\none\\ntwo'",
	"bench/tasks/t/solve.1.sh":    "test ! -e /tests/common.sh && echo one >> state",
	"bench/tasks/t/solve.2.sh":    `kill -0 "$(cat /tmp/service)" && test ! -e /tests/common.sh && echo two >> state`,
}

func runShellBench(t *testing.T, sandbox, environment string, env ...string) {
	t.Helper()
	p := newProject(t, shellBench.with(files{
		"bench/bench.yml": "environment: " + environment + "\nsetup: {files: [seed]}\nagent: {name: nop, model: a/b, environment: {network: {mode: none}}}",
		"experiment.yaml": "tasks: [bench]\nattempts: 1\nsandbox: {kind: " + sandbox + "}\narms: {oracle: {agent: oracle}, nop: {agent: nop}}",
	}))
	p.env = append(p.env, env...)
	p.run(0)
	require.Equal(t, map[string]float64{"t/oracle/1": 1, "t/nop/1": 0}, p.trials().scores())
}

func TestLemansSetupStartsServicesInEverySandboxAndSparesTheWork(t *testing.T) {
	t.Parallel()
	runShellBench(t, "native", "{image: unused}")
}

// rerunBench has one command that never works twice, and one that works until the file gone appears.
func rerunBench(t *testing.T, solved bool) *project {
	t.Helper()
	p := newProject(t, files{
		"experiment.yaml":              "tasks: [bench]\nattempts: 1\nsandbox: {kind: native, read_only: [host]}\narms: {control: {}}\nmodel: {url: '{{url}}', id: scripted, key_env: E2E_KEY}",
		"model.yaml":                   "behaviours: [steps: [bash: touch done]]",
		"host/present":                 "",
		"bench/tasks/t/instruction.md": "---\nname: t\n---\nWrite done.",
		"bench/tasks/t/tests/test.sh":  "test -e done -a -e /tmp/service",
	})
	p.write(files{"bench/bench.yml": "environment: {image: unused}\nsetup: [mkdir made, 'test ! -e " + p.path("host/gone") + " && touch /tmp/service']"})
	if solved {
		p.write(files{"bench/tasks/t/solution/solve.sh": "touch done"})
	}
	return p
}

func TestALemansCommandThatCannotRunTwiceNeedsAProof(t *testing.T) {
	t.Parallel()
	unproven, proven := rerunBench(t, false), rerunBench(t, true)
	check := []string{"check", "bench", "--agent", "nop", "--sandbox", "native"}
	unproven.golden("with no solution", unproven.nightlab(check...).exits(1).stdout)
	proven.golden("with a solution", proven.nightlab(check...).exits(0).stdout)
}

func TestALemansServiceThatStopsComingBackIsNeverAZero(t *testing.T) {
	t.Parallel()
	p := rerunBench(t, true)
	held, run := p.model.hold(anyCall), p.start()
	held.await(run)
	p.write(files{"host/gone": ""})
	held.open()
	run.exits(3)
	trial := p.trials()[0]
	require.Nil(t, trial.Score)
	p.golden("cause", trial.Cause)
}
