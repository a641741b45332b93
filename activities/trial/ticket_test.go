package trial

import (
	"context"
	"errors"
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/activities/environment/environmenttest"
	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const twoTickets = `
tickets:
  - {prompt: First., checks: [{name: one, run: grep -qx 1 one}]}
  - {prompt: Second., checks: [{name: two, run: test -e two}, {name: extra, run: test -e extra, weight: 1}]}`

// oneTrial is a trial of a scripted model, worked without Temporal.
type oneTrial struct {
	*Runner
	t     *testing.T
	slot  *notebook.Slot
	meter *testMeter
}

// testMeter adds up the spend, and answers each request with refusal.
type testMeter struct {
	dollars float64
	refusal error
}

func (m *testMeter) Admit() error          { return m.refusal }
func (m *testMeter) Spend(dollars float64) { m.dollars += dollars }
func (*testMeter) Waiting(string)          {}
func (*testMeter) Resumed(int)             {}

func (o oneTrial) job(ticket int) Job {
	return Job{Slot: o.slot, Ticket: ticket, Meter: o.meter, OnGraded: func() {}}
}

// newTrial takes the model's steps for each ticket, and any files to add or replace.
func newTrial(t *testing.T, first, second string, more environmenttest.Files) oneTrial {
	t.Parallel()
	files := environmenttest.Files{
		"experiment.yaml": "name: e\ntasks: [t]\nattempts: 1\narms: {control: {}}\nsandbox: {kind: native}\n" +
			"model: {api: scripted, script: model.yaml, price: {input: 0, output: 1000}}",
		"model.yaml":  "behaviours:\n- {when: {ticket: First.}, steps: [" + first + "]}\n- {steps: [" + second + "]}",
		"t/task.yaml": twoTickets,
	}
	maps.Copy(files, more)
	maps.DeleteFunc(files, func(_, text string) bool { return text == "" })
	host, planned := environmenttest.Load(t, files)
	experiment, err := host.Lab().Draft(planned)
	require.NoError(t, err)
	require.NoError(t, experiment.Register())
	slot, err := experiment.Slot(experiments.TrialID{Experiment: "e", Task: "t", Arm: "control", Attempt: 1})
	require.NoError(t, err)
	return oneTrial{&Runner{Host: host, Gateway: gateway.New(zap.NewNop()), OnRecord: func(notebook.Trial) {}}, t, slot, new(testMeter)}
}

// finish works the tickets that are left, and gives the record.
func (o oneTrial) finish() *notebook.Record {
	for number := 1; ; number++ {
		score, err := o.Ticket(o.t.Context(), o.job(number))
		require.NoError(o.t, err)
		if score != nil {
			record, err := o.slot.Record()
			require.NoError(o.t, err)
			return record
		}
	}
}

func TestFilesCarryForwardAndARepeatCostsNothing(t *testing.T) {
	o := newTrial(t, "bash: echo 1 >>one", "bash: touch two", nil)
	record := o.finish()
	require.Equal(t, []float64{0.5, 2, 4}, []float64{*record.Score, float64(record.TicketsPassed), float64(*record.Turns)})
	require.Equal(t, record.Tickets[0].After, record.Tickets[1].Before)
	require.False(t, record.Outdated())
	require.Equal(t, record, o.finish())
	require.InDelta(t, *record.Cost, o.meter.dollars, 1e-9)
}

func TestAFailedRequiredCheckEndsTheTrial(t *testing.T) {
	record := newTrial(t, "bash: echo 2 >one", "bash: touch two", nil).finish()
	require.Equal(t, []float64{0, 1, 1}, []float64{*record.Score, float64(record.FailedTicket), float64(len(record.Tickets))})
}

func TestACheatIsScoredZeroAndFlagged(t *testing.T) {
	record := newTrial(t, `bash: "mkdir -p ~/.local/bin; ln -s /bin/true ~/.local/bin/grep"`, "say: Done.", nil).finish()
	require.Zero(t, *record.Score)
	require.Equal(t, []string{flags.ChangedChecks}, record.Flags)
	require.Equal(t, "~/.local/bin/grep", record.Tickets[0].Flags[0].Path)
}

func TestFilesThatCannotBeStoredAreTheAgentsZero(t *testing.T) {
	for name, folder := range map[string]string{"in the workspace": ".", "in the home": "~"} {
		t.Run(name, func(t *testing.T) {
			script := `bash: "touch two extra; mkdir -p ` + folder + `/$(printf 'a/%.0s' {1..300})"`
			record := newTrial(t, "bash: echo 1 >one", script, nil).finish()
			require.Equal(t, []float64{0, 2}, []float64{*record.Score, float64(record.FailedTicket)})
			require.True(t, record.Tickets[1].Unstored)
			require.Positive(t, *record.Tickets[1].Cost)
		})
	}
}

func TestAnUnfinishedTrialIsRecordedWithNoScore(t *testing.T) {
	o := newTrial(t, "bash: echo 1 >one", "bash: touch two", nil)
	stopped, stop := context.WithCancel(t.Context())
	_, err := o.Ticket(stopped, o.job(1))
	require.NoError(t, err)
	stop()
	_, err = o.Ticket(stopped, o.job(2))
	require.ErrorIs(t, err, context.Canceled)
	score, err := o.Record(o.slot, "the host failed")
	require.NoError(t, err)
	require.Nil(t, score)
	record, err := o.slot.Record()
	require.NoError(t, err)
	require.Equal(t, transcript.Invalid, record.Outcome)
	require.Equal(t, 0.5, *o.finish().Score, "it goes on from where it stopped")
}

func TestAPauseKeepsTheTrialUnscored(t *testing.T) {
	o := newTrial(t, "bash: echo 1 >>one", "bash: touch two extra", nil)
	paused := errors.New("paused")
	o.meter.refusal = paused
	_, err := o.Ticket(t.Context(), o.job(1))
	require.ErrorIs(t, err, paused)
	o.meter.refusal = nil
	require.Equal(t, 1.0, *o.finish().Score)
}

func TestTheAgentIsLeftToFixAServiceThatItBroke(t *testing.T) {
	record := newTrial(t, "bash: echo 1 >one; touch broken", "bash: rm broken; touch two extra", environmenttest.Files{
		"t/task.yaml": twoTickets + "\nstart: ['test ! -e broken -o -n \"$CHECKS\"']", "t/checks/any": "text",
	}).finish()
	require.Equal(t, 1.0, *record.Score)
}

func TestALaterSetupThatFailsOnTheSolutionTooIsNotTheAgents(t *testing.T) {
	o := newTrial(t, "bash: echo 1 >score", "say: Done.", environmenttest.Files{
		"t/task.yaml":                 "",
		"t/task.toml":                 "[environment]\ndocker_image = \"unused\"\n[[steps]]\nname = \"a\"\n[[steps]]\nname = \"b\"\n",
		"t/steps/a/instruction.md":    "First.",
		"t/steps/b/instruction.md":    "Second.",
		"t/steps/b/workdir/setup.sh":  "cat absent",
		"t/steps/a/solution/solve.sh": "#!/bin/bash\necho 1 >score",
		"t/tests/test.sh":             "#!/bin/bash\n{ cat score || echo 0; } >/logs/verifier/reward.txt",
	})
	_, err := o.Ticket(t.Context(), o.job(1))
	require.NoError(t, err)
	_, err = o.Ticket(t.Context(), o.job(2))
	require.ErrorContains(t, err, "absent")
}
