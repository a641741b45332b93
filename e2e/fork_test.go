package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/trialview"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Left alone, the model takes 2 turns on the first ticket and 5 on the second, which it fails.
var forkFiles = files{
	"experiment.yaml": `
name: f
{{common}}
attempts: 1
design: {fork: true}
rules: [HELLO]
arms:
  control: {}
  nudged: {rules: [HELLO, {name: nudge, when: ticket == 2 && turn == 3, say: Mend it.}]}
`,
	"tasks/fix/task.yaml": `
start: ["echo up >> /tmp/starts; if [ -e /tmp/third ]; then {{gate}} restart; fi"]
tickets:
  - {prompt: First., checks: [{name: one, run: test -e one}]}
  - {prompt: Second., checks: [{name: two, run: test -e two}]}
`,
	"model.yaml": `
behaviours:
  - {when: {message: Mend it.}, steps: [bash: cat /tmp/starts; touch two]}
  - {when: {ticket: First.}, steps: [bash: touch one]}
  - {when: {ticket: Careful.}, steps: [bash: touch two]}
  - steps: [read: one, bash: ls, bash: touch /tmp/third, bash: cat /tmp/starts]
`,
}

func newForkProject(t *testing.T, moreArms string) *project {
	t.Helper()
	text := strings.ReplaceAll(forkFiles["experiment.yaml"]+moreArms, "HELLO", "{name: hello, when: turn == 1, say: Hello.}")
	return newProject(t, forkFiles.with(files{"experiment.yaml": text}))
}

func (p *project) requireRealSpend() {
	p.t.Helper()
	require.InDelta(p.t, p.model.paid(), p.status().Spend.Dollars, 1e-9)
}

func TestForkedArmsPayOnlyForWhatDiffers(t *testing.T) {
	t.Parallel()
	p := newForkProject(t, `
  denied: {rules: [HELLO, {name: guard, when: call.command == "ls", deny: No.}]}
  late: {from_ticket: 2, prompt: {append: Careful.}}
  quiet: {rules: [HELLO, {name: never, when: turn > 99, stop: true}]}
  sent-back: {rules: [HELLO, {name: back, when: finishing && ticket == 2, say: Mend it.}]}
  whole: {prompt: {append: Careful.}}
`)
	p.run(0)
	all := p.trials()
	scores := map[string]float64{"fix/control/1": 0, "fix/denied/1": 0, "fix/late/1": 1, "fix/nudged/1": 1, "fix/quiet/1": 0, "fix/sent-back/1": 1, "fix/whole/1": 1}
	require.Equal(t, scores, all.scores())
	require.Equal(t, 7+3+2+2+0+2+4, p.model.count())
	require.Equal(t, []int{7, 7, 4, 7, 7, 9, 4}, lists.Map(all, func(one notebook.Trial) int { return *one.Turns }))
	p.requireRealSpend()

	control, denied, nudged, quiet, whole := all[0], all[1], all[3], all[4], all[6]
	require.Nil(t, control.Fork)
	require.Nil(t, whole.Fork)
	require.Equal(t, control.Cost, quiet.Inherited)
	require.True(t, denied.Fork.BeforeCall)
	require.Equal(t, []int{2, 3}, []int{nudged.Fork.Ticket, nudged.Fork.Turn})
	require.Equal(t, []string{"hello", "nudge"}, p.show(nudged.ID).Tickets[1].Transcript.RulesFired())
	for _, id := range []string{control.ID, nudged.ID} {
		require.Equal(t, "up\nup\nup", outputs(p.show(id).Tickets[1])[3], "%s restarts at the same two forks", id)
	}
	keys := lists.Map(p.model.requests(), func(call request) string { return call.conversation })
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(keys))), 2+1+2)
	p.golden("show", p.nightlab("show", nudged.ID).exits(0).stdout)

	p.edit("tasks/fix/task.yaml", "test -e two", "test -e one")
	p.nightlab("regrade", "--no-check").exits(0)
	for i, regraded := range p.trials() {
		require.Equal(t, 1.0, *regraded.Score)
		require.Equal(t, all[i].Fork, regraded.Fork)
	}
	p.requireRealSpend()

	p.edit("experiment.yaml", "fork: true", "fork: false")
	p.golden("changed design", p.run(2).failure())
}

func TestAKillAtTheForkRepeatsNothing(t *testing.T) {
	t.Parallel()
	for name, rebooted := range map[string]bool{"crash": false, "reboot": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newForkProject(t, "")
			restart := p.shut("restart")
			run := p.start()
			restart.await(run)
			run.stop(syscall.SIGKILL)
			require.Equal(t, 2+3, p.model.count())
			if restart.open(); rebooted {
				p.remove(".nightlab/local")
			}

			held := p.model.hold(func(call request) bool { return strings.Contains(call.body, "Mend it.") })
			run = p.start()
			held.await(run)
			run.stop(syscall.SIGKILL)
			p.requireRealSpend()
			held.open()

			p.run(0)
			require.Equal(t, map[string]float64{"fix/control/1": 0, "fix/nudged/1": 1}, p.trials().scores())
			require.Equal(t, 7+2+1, p.model.count(), "only the call that was cut off is made again")
			p.requireRealSpend()
		})
	}
}

func TestAnArmAddedLaterSharesOnlyWhatCannotDependOnTheRun(t *testing.T) {
	t.Parallel()
	p := newForkProject(t, "")
	p.run(0)
	p.edit("experiment.yaml", "arms:", "arms:\n  added: {}\n  added-late: {from_ticket: 2}")
	p.run(0)
	all := p.trials()
	require.Nil(t, all[0].Fork)
	require.Equal(t, 1, all[1].Fork.Ticket)
	require.Equal(t, 7+2+7+5, p.model.count())
}

func TestFromTicketWithoutForking(t *testing.T) {
	t.Parallel()
	p := newForkProject(t, "  late: {from_ticket: 3, prompt: {append: Careful.}}")
	p.golden("run", p.run(2).failure())
	p.edit("experiment.yaml", "from_ticket: 3", "from_ticket: 2")
	p.edit("experiment.yaml", "fork: true", "fork: false")
	p.run(0)
	late := p.show("f/fix/late/1")
	require.Equal(t, []string{"First.", "Second.\n\nCareful."}, lists.Map(late.Tickets, func(one trialview.Ticket) string { return one.Transcript.Prompt }))
	require.Equal(t, 7+4+7, p.model.count())
}

func TestAnInvalidControlMakesNoPair(t *testing.T) {
	t.Parallel()
	p := newForkProject(t, "")
	p.model.reject(atTurn(5), 400, "no")
	p.run(3)
	require.NotEqual(t, 1.0, p.trials().scores()["fix/nudged/1"])
	p.model.intercept(nil)
	p.run(0)
	require.Equal(t, 3, p.show("f/fix/nudged/1").Result.Fork.Turn)
	p.requireRealSpend()
}

func TestHandPickedForks(t *testing.T) {
	t.Parallel()
	p := newForkProject(t, "")
	p.run(0)
	p.write(files{"idea.yaml": "{{common}}\narms: {now: {rules: [{when: turn >= 1, say: Mend it.}]}, careful: {prompt: {append: Careful.}}}"})
	report, board, before := p.report(), p.nightlab("leaderboard").exits(0).stdout, p.model.count()
	fork := func(flags ...string) []string {
		return append([]string{"fork", "f/fix/control/1", "--file", "idea.yaml", "--format", "json"}, flags...)
	}

	p.golden("turn with no snapshot", p.nightlab(fork("--at-turn", "2", "--arm", "now")...).exits(2).failure())
	p.golden("new prompt in mid-ticket", p.nightlab(fork("--at-turn", "3", "--arm", "careful")...).exits(2).failure())
	p.golden("ticket not reached", p.nightlab(fork("--at-ticket", "3", "--arm", "careful")...).exits(2).failure())

	ask[trialview.WhatIf](p, fork("--at-turn", "3", "--arm", "now", "--attempts", "1")...)
	turn := ask[trialview.WhatIf](p, fork("--at-turn", "3", "--arm", "now", "--attempts", "2")...)
	require.Equal(t, []float64{0, 1, 1}, []float64{*turn.Original.Score, *turn.Forks[0].Score, *turn.Forks[1].Score})
	require.Equal(t, before+2*2, p.model.count())
	ticket := ask[trialview.WhatIf](p, fork("--at-ticket", "2", "--arm", "careful", "--attempts", "1")...)
	require.Equal(t, 1.0, *ticket.Forks[0].Score)
	require.Equal(t, before+2*2+2, p.model.count())

	require.Equal(t, report, p.report())
	require.Equal(t, board, p.nightlab("leaderboard").exits(0).stdout)
	p.nightlab("leaderboard", turn.Experiment).exits(2)
}

func TestTheForkingExampleSharesItsQuietRuns(t *testing.T) {
	t.Parallel()
	p := runExample(t, "forking")
	all := p.trials()
	for i, control := range all[:20] {
		nudged := all[20+i]
		require.Equal(t, 1.0, *nudged.Score)
		require.Equal(t, *control.Score == 1, nudged.Fork.Ended)
	}
	p.nightlab("fork", "forking/slug/control/1", "--at-turn", "4", "--arm", "nudged", "--attempts", "1").exits(0)
}
