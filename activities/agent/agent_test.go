package agent

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

var errBroken = errors.New("the sandbox is gone")

// localEnv is a real shell in a folder. It is also the meter.
type localEnv struct {
	t   *testing.T
	job Job
	sandbox.Sandbox
	dir      string
	journal  string
	seen     map[string]string
	requests int
	runs     int
	breakAt  int // the command after which the sandbox breaks
}

func newLocalEnv(t *testing.T, steps string) *localEnv {
	root := t.TempDir()
	d := &localEnv{t: t, dir: filepath.Join(root, "work"), journal: filepath.Join(root, "journal"), seen: map[string]string{}}
	require.NoError(t, os.Mkdir(d.dir, 0o755))
	var err error
	d.Sandbox, err = sandbox.None().Start(t.Context(), sandbox.Spec{Disk: sandbox.Disk{
		Workspace: sandbox.Folder{Dir: d.dir}, Home: sandbox.Folder{Dir: t.TempDir()}, Tmp: t.TempDir(),
	}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, d.Close()) })
	model := experiments.Model{API: experiments.Scripted, Script: "behaviours:\n- steps:" + steps}
	d.job = Job{
		Arm: experiments.Arm{Agent: experiments.Builtin}, Ticket: tasks.Ticket{Prompt: "The ticket."},
		Gateway: gateway.New(zap.NewNop()), Config: gateway.Config{Model: model, Meter: d}, Environment: d,
	}
	return d
}

func (d *localEnv) Admit() error      { d.requests++; return nil }
func (d *localEnv) Spend(float64)     {}
func (d *localEnv) Waiting(string)    {}
func (d *localEnv) Checkpoint() error { return nil }

func (d *localEnv) Agree(_, own string) (string, error) { return own, nil }

func (d *localEnv) RunSteps(context.Context, string, ...tasks.Step) error {
	return errors.ErrUnsupported
}

func (d *localEnv) Run(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	result, err := d.Sandbox.Run(ctx, command)
	if d.runs++; d.runs == d.breakAt {
		return sandbox.Result{}, errBroken
	}
	return result, err
}

func (d *localEnv) Changes() (changed []string, err error) {
	entries, err := os.ReadDir(d.dir)
	for _, entry := range entries {
		if name := entry.Name(); entry.Type().IsRegular() && d.seen[name] != d.read(name) {
			d.seen[name] = d.read(name)
			changed = append(changed, name)
		}
	}
	return changed, err
}

func (d *localEnv) read(name string) string {
	content, err := os.ReadFile(filepath.Join(d.dir, name))
	require.NoError(d.t, err)
	return string(content)
}

func (d *localEnv) write(name, content string) {
	require.NoError(d.t, os.WriteFile(filepath.Join(d.dir, name), []byte(content), 0o644))
	d.seen[name] = content
}

func (d *localEnv) open() *transcript.Journal {
	journal, err := transcript.OpenJournal(d.journal)
	require.NoError(d.t, err)
	d.t.Cleanup(func() { require.NoError(d.t, journal.Close()) })
	return journal
}

// work starts from the journal on disk, as a new process would.
func (d *localEnv) work() error {
	d.job.Config.Journal = d.open()
	return Work(d.t.Context(), d.job)
}

func (d *localEnv) ends(want transcript.Outcome) *transcript.Transcript {
	require.NoError(d.t, d.work())
	require.Equal(d.t, want, d.job.Config.Journal.Transcript().Outcome)
	return d.job.Config.Journal.Transcript()
}

func outputs(done *transcript.Transcript) (all []string) {
	for _, turn := range done.Turns {
		for _, call := range turn.Calls {
			all = append(all, call.Result.Output)
		}
	}
	return all
}

func TestTools(t *testing.T) {
	d := newLocalEnv(t, `
  - write: {path: "-d/$(touch x) y.txt", content: "one\ntwo\nthree\ntwo\n"}
  - call: {tool: read, arguments: '{"path": "-d/$(touch x) y.txt", "offset": "2", "limit": 2}'}
  - edit: {path: "-d/$(touch x) y.txt", old: two, new: "2"}
  - edit: {path: dos, old: "a\nb", new: "$1\nc"}
  - edit: {path: dos, old: absent, new: x}
  - edit: {path: missing, old: a, new: b}
  - read: "-d"
  - write: {path: "-d", content: x}
  - bash: '[[ -e x ]] || { printf no; exit 3; }'
  - bash: no-such-program 2>/dev/null
  - bash: sleep 999 &`)
	long := strings.Repeat("\xff\x00 kept\r\n", 20_000)
	d.write("dos", long+"a\r\nb\r\n")
	done := d.ends(transcript.Finished)
	require.Equal(t, []string{
		"Saved.",
		"two\nthree\n[more follows from offset 4]\n",
		"Nothing was changed: old occurs more than once; include more of the text around it.\n[exit code 1]",
		"Saved.",
		"Nothing was changed: old does not occur in the file.\n[exit code 1]",
		"missing: no such file\n[exit code 1]",
		"-d: no such file\n[exit code 1]",
		"-d: not a regular file\n[exit code 1]",
		"no\n[exit code 3]",
		"[exit code 127]",
		"[no output]",
	}, outputs(done))
	require.Equal(t, long+"$1\r\nc\r\n", d.read("dos"))
	require.Equal(t, []string{"dos"}, done.Turns[3].Calls[0].Result.Changed)
}

func TestArmShapesTheConversation(t *testing.T) {
	d := newLocalEnv(t, " [read: NOTES.md, bash: seq 100000]")
	d.write("NOTES.md", "Use tabs.")
	d.job.Arm.Prompt = experiments.Prompt{System: "Mine.", Prepend: "Before.", Append: "After."}
	d.job.Arm.Tools, d.job.Arm.Notes = []string{"bash"}, "NOTES.md"
	done := d.ends(transcript.Finished)
	require.Equal(t, "Mine.", done.System)
	require.Regexp(t, `(?s)^Before\.\n\nThe ticket\.\n\nAfter\.\n\nKeep notes in the file NOTES\.md.*Use tabs\.$`, done.Prompt)
	require.Contains(t, outputs(done)[0], `no tool named "read"`)
	require.InDelta(t, sandbox.DefaultMaxOutput, len(outputs(done)[1]), 200)
}

func TestResumeRepeatsNothing(t *testing.T) {
	d := newLocalEnv(t, " [bash: echo 1 >> log, bash: echo 2 >> log, bash: echo 3 >> log]")
	d.breakAt = 2
	require.ErrorIs(t, d.work(), errBroken)
	done := d.ends(transcript.Finished)
	require.Equal(t, []string{"[no output]", interruptedNotice, "[no output]"}, outputs(done))
	require.Equal(t, 3, *done.Measures().Edits)
	d.ends(transcript.Finished)
	require.Equal(t, "1\n2\n3\n", d.read("log"))
	require.Equal(t, 4, d.requests)
}

func TestStoredCallsRunUnlessTheirReplyWasLate(t *testing.T) {
	for took, want := range map[time.Duration]transcript.Outcome{time.Second: transcript.Finished, time.Hour: transcript.TimeLimit} {
		d := newLocalEnv(t, " [say: Done.]")
		d.job.Config.Budget.TicketTime = time.Hour
		journal := d.open()
		require.NoError(t, journal.Start("", "The ticket."))
		require.NoError(t, journal.Reply(transcript.Turn{Calls: []transcript.Call{{ID: "a", Tool: "bash", Arguments: `{"command":"true"}`}}}, took))
		d.ends(want)
		require.Equal(t, want == transcript.Finished, d.runs == 1)
	}
}

func TestCommandsAreCutByTheirTimeoutAndByTheDeadline(t *testing.T) {
	d := newLocalEnv(t, " [bash: sleep 999]")
	d.job.Arm.CommandTimeout = 50 * time.Millisecond
	require.Equal(t, []string{"[timed out and killed after 50ms]"}, outputs(d.ends(transcript.Finished)))

	d = newLocalEnv(t, " [bash: sleep 999]")
	d.job.Config.Budget.TicketTime = 500 * time.Millisecond
	require.True(t, d.ends(transcript.TimeLimit).Turns[0].Calls[0].Result.TimedOut)
	require.Equal(t, 1, d.requests)
}

const patch = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1,2 @@\n a\n+b\n"

func TestOracleAppliesOnceWhereverItIsKilled(t *testing.T) {
	for breakAt, solution := range []string{"\uFEFF" + strings.ReplaceAll(patch, "\n", "\r\n"), strings.TrimSpace(patch), patch} {
		d := newLocalEnv(t, "")
		require.NoError(t, exec.Command("git", "init", "-q", filepath.Dir(d.dir)).Run())
		d.write("f", "a\n")
		d.job.Arm.Agent, d.job.Ticket.Solution, d.breakAt = experiments.Oracle, solution, breakAt
		if breakAt > 0 {
			require.ErrorIs(t, d.work(), errBroken)
		}
		m := d.ends(transcript.Finished).Measures()
		require.Equal(t, "a\nb\n", d.read("f"))
		require.Equal(t, 1, *m.Edits)
		require.Equal(t, new(0.0), m.Cost)
	}
}

func TestOracleNeedsASolutionThatAppliesAndNopNeedsNothing(t *testing.T) {
	d := newLocalEnv(t, "")
	d.job.Arm.Agent = experiments.Oracle
	require.ErrorContains(t, d.work(), "needs the ticket's solution")
	d.write("f", "a\nb\n")
	d.job.Ticket.Solution = patch
	require.ErrorIs(t, d.work(), ErrDoesNotApply)
	require.ErrorIs(t, d.work(), ErrDoesNotApply)

	d = newLocalEnv(t, "")
	d.job.Arm.Agent = experiments.Nop
	require.Equal(t, new(0.0), d.ends(transcript.Finished).Measures().Cost)
}
