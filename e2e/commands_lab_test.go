package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// filledLab has three experiments of this size. The first block of each is run, for
// 30 turns a trial, and every other trial is a copy of one that passed or one that failed.
func (g grid) filledLab(b *testing.B) *project {
	p := newProject(b, g.sources())
	for _, name := range []string{"one", "two", "three"} {
		p.write(files{name + ".yaml": g.file(name)})
		p.nightlab("run", name+".yaml", "--smoke", "--no-check").exits(0)
		lab, err := notebook.Open(b.Context(), p.path(".nightlab"))
		require.NoError(b, err)
		experiment, err := lab.Experiment(name)
		require.NoError(b, err)
		fillIn(b, experiment)
		p.nightlab("report", name).exits(0) // warms the index
	}
	return p
}

func (g grid) file(name string) string {
	text := fmt.Sprintf("name: %s\n{{common}}\nattempts: %d\narms:\n  control: {}\n", name, g.attempts)
	for i := 1; i < g.arms; i++ {
		text += fmt.Sprintf("  arm-%d: {prompt: {append: Take care %[1]d.}}\n", i)
	}
	return text + "docs: {path: {{project}}/manual, deliver: tool}"
}

func (g grid) sources() files {
	all := files{"manual/a.md": "# Chores\n\nDo the chore.", "reweighed/one.yaml": g.file("one")}
	var steps strings.Builder
	for i := range 28 {
		all[fmt.Sprintf("app/part%d.rb", i)] = strings.Repeat(fmt.Sprintf("  def step_%d(input) = input.map { |x| x + 1 }\n", i), 20)
		fmt.Fprintf(&steps, "bash: cat part%d.rb, ", i)
	}
	all["model.yaml"] = fmt.Sprintf(`
behaviours:
  - {when: {ticket: Take care}, steps: [%s bash: sed -i 5s/1/2/ part?.rb && touch done, say: Done.]}
  - {when: {ticket: Do chore}, steps: [%[1]s bash: sed -i 5s/1/3/ part?.rb, say: Done.]}
  - steps: [call: {tool: echo, arguments: '{"word": "ready"}'}] # what check asks of a model`, &steps)
	const task = `
workspace: {{project}}/app
relevant: [a.md]
base: %g
tickets: [{prompt: Do chore %d., checks: [{name: done, run: test -e done}, {name: tidy, run: test -e tidy, weight: 1}]}]`
	for i := range g.tasks {
		all[fmt.Sprintf("tasks/task-%d/task.yaml", i)] = fmt.Sprintf(task, 0.8, i)
		all[fmt.Sprintf("reweighed/tasks/task-%d/task.yaml", i)] = fmt.Sprintf(task, 0.9, i)
	}
	return all
}

// original is a trial that was run.
type original struct {
	record  *notebook.Record
	journal *transcript.Transcript
}

func fillIn(b *testing.B, experiment *notebook.Experiment) {
	ran, err := experiment.ScoredSlots("")
	require.NoError(b, err)
	originals := map[bool]original{}
	for _, slot := range ran {
		var one original
		one.record, err = slot.Record()
		require.NoError(b, err)
		one.journal, err = slot.Transcript(1)
		require.NoError(b, err)
		require.Len(b, one.journal.Turns, 30)
		originals[*one.record.Score > 0] = one
	}
	require.Len(b, originals, 2)

	var group errgroup.Group
	group.SetLimit(16) // most of the time goes in waiting for the disk
	planned, random := experiment.Plan.Experiment, rand.New(rand.NewPCG(1, 1))
	for _, task := range planned.Tasks {
		ease := random.Float64()
		for i := range len(planned.Arms) * task.Attempts {
			arm := planned.Arms[i/task.Attempts]
			slot, err := experiment.Slot(experiments.TrialID{Experiment: planned.Name, Task: task.Name, Arm: arm.Name, Attempt: 1 + i%task.Attempts})
			require.NoError(b, err)
			one := originals[random.Float64() < ease]
			group.Go(func() error { return one.copyTo(slot) })
		}
	}
	require.NoError(b, group.Wait())
	status, err := experiment.Status()
	require.NoError(b, err)
	status.State, status.Scored = notebook.Finished, experiment.Planned()
	require.NoError(b, experiment.SaveStatus(status))
}

func (o original) copyTo(slot *notebook.Slot) error {
	if scored, err := slot.Scored(); scored || err != nil {
		return err
	}
	journal, err := slot.OpenJournal(1)
	if err != nil {
		return err
	}
	err = journal.Start(o.journal.System, o.journal.Prompt)
	for _, turn := range o.journal.Turns {
		reply := transcript.Turn{Text: turn.Text, Charge: turn.Charge}
		for _, call := range turn.Calls {
			reply.Calls = append(reply.Calls, transcript.Call{ID: call.ID, Tool: call.Tool, Arguments: call.Arguments})
		}
		err = errors.Join(err, journal.Request(), journal.Reply(reply, time.Second))
		for _, call := range turn.Calls {
			err = errors.Join(err, journal.BeginCall(), journal.FinishCall(*call.Result, time.Second))
		}
	}
	record := *o.record
	return errors.Join(err, journal.End(o.journal.Outcome, 0), journal.Close(), slot.SaveTicket(record.Tickets[0]), slot.Save(&record))
}
