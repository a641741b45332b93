package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/digest"
)

// grid is the size of a made-up experiment.
type grid struct{ tasks, arms, attempts int }

var hundredThousand = grid{tasks: 1000, arms: 10, attempts: 10}

func (g grid) experiment() experiments.Experiment {
	planned := experiments.Experiment{Name: "big", Control: "arm-0"}
	for i := range g.arms {
		planned.Arms = append(planned.Arms, experiments.Arm{Name: fmt.Sprint("arm-", i)})
	}
	for i := range g.tasks {
		planned.Tasks = append(planned.Tasks, tasks.Task{Name: fmt.Sprint("some-task-", i), Attempts: g.attempts})
	}
	return planned
}

// each makes up trials with every measure that a real one has.
func (g grid) each(use func(notebook.Trial)) {
	planned, random := g.experiment(), rand.New(rand.NewPCG(1, 1))
	some := func(most int) *int { return new(1 + random.IntN(most)) }
	for _, task := range planned.Tasks {
		ease, taskDigest := random.Float64(), task.Digest()
		for i := range g.arms * g.attempts {
			arm := planned.Arms[i%g.arms]
			id := experiments.TrialID{Experiment: planned.Name, Task: task.Name, Arm: arm.Name, Attempt: 1 + i/g.arms}
			passed := int(ease + random.Float64())
			use(notebook.Trial{
				ID: id.String(), Task: id.Task, Arm: id.Arm, Attempt: id.Attempt, TaskDigest: taskDigest, ArmDigest: arm.Digest(),
				Outcome: transcript.Finished, Score: new(float64(passed)), TicketsPassed: passed, TicketsTotal: 1,
				Measures: transcript.Measures{
					Turns: some(90), Calls: some(90), Edits: some(9), DuplicateRate: new(random.Float64()),
					InputTokens: some(1e6), OutputTokens: some(1e4), Cost: new(random.Float64()), Seconds: new(900 * random.Float64()),
					MaxRepeat: some(9), RepeatStreak: some(9), IdleRepeats: some(9), FilesReadBeforeEdit: some(9), FirstEditCall: some(9),
					CallsPerTool: map[string]int{"bash": *some(50), "read": *some(30), "edit": *some(9)}, StoppedByItself: new(true),
				},
				RulesFired: []string{}, Flags: []string{}, Delivered: []string{}, Sandbox: "native", Ended: time.Now().UTC(),
				Diff: &flags.Diff{Files: *some(9), Added: *some(99), Removed: *some(99), Digest: digest.Of(id)},
			})
		}
	}
}

func (g grid) table(b *testing.B) *project {
	var csv strings.Builder
	csv.WriteString("task,arm,attempt,score,cost_usd,seconds,turns,calls,input_tokens,output_tokens\n")
	g.each(func(t notebook.Trial) {
		fmt.Fprintf(&csv, "%s,%s,%d,%g,%g,%g,%d,%d,%d,%d\n", t.Task, t.Arm, t.Attempt, *t.Score, *t.Cost, *t.Seconds, *t.Turns, *t.Calls, *t.InputTokens, *t.OutputTokens)
	})
	return newProject(b, files{"table.csv": csv.String()})
}

func (g grid) imported(b *testing.B) *project {
	p := g.table(b)
	p.nightlab("import", "table.csv", "--as", "big").exits(0)
	return p
}

// native writes the records itself, since syncing each would take minutes. The
// work folders hold no journals, so no report can depend on one.
func (g grid) native(b *testing.B) *project {
	p := newProject(b, nil)
	lab, err := notebook.Create(b.Context(), p.path(".nightlab"))
	require.NoError(b, err)
	experiment, err := lab.Draft(g.experiment())
	require.NoError(b, err)
	require.NoError(b, experiment.Register())
	require.NoError(b, experiment.SaveStatus(notebook.Status{State: notebook.Finished}))
	dir := p.path(".nightlab/experiments/big")
	require.NoError(b, os.Mkdir(filepath.Join(dir, "trials"), 0o700))
	g.each(func(trial notebook.Trial) {
		slot, err := experiment.Slot(experiments.TrialID{Experiment: "big", Task: trial.Task, Arm: trial.Arm, Attempt: trial.Attempt})
		require.NoError(b, err)
		text, err := json.Marshal(notebook.Record{Format: notebook.Format, Trial: trial})
		require.NoError(b, err)
		require.NoError(b, os.WriteFile(filepath.Join(dir, "trials", slot.Key+".json"), text, 0o600))
		require.NoError(b, os.MkdirAll(filepath.Join(dir, "work", slot.Key), 0o700))
	})
	require.Equal(b, g.tasks*g.arms*g.attempts, p.status().Scored) // warms the index
	return p
}

// measure reports the CPU time and the peak memory of a command.
func measure(b *testing.B, start func() *process) {
	var cpu time.Duration
	var peakKB int64
	for b.Loop() {
		run := start()
		run.exits(0)
		state := run.cmd.ProcessState
		cpu += state.UserTime() + state.SystemTime()
		peakKB = max(peakKB, state.SysUsage().(*syscall.Rusage).Maxrss)
	}
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s/op")
	b.ReportMetric(float64(peakKB)/1024, "peak-MiB")
}

func BenchmarkReport(b *testing.B) {
	for name, prepare := range map[string]func(*testing.B) *project{
		"imported-80x13x5": grid{tasks: 80, arms: 13, attempts: 5}.imported,
		"imported-100000":  hundredThousand.imported,
		"native-100000":    hundredThousand.native,
	} {
		b.Run(name, func(b *testing.B) {
			p := prepare(b)
			measure(b, func() *process { return p.nightlab("report", "big") })
		})
	}
}

func BenchmarkImportHundredThousand(b *testing.B) {
	p, names := hundredThousand.table(b), 0
	measure(b, func() *process {
		names++
		return p.nightlab("import", "table.csv", "--as", fmt.Sprint("big-", names))
	})
}
