package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"

	"github.com/nightlab-dev/nightlab/activities/sandbox/internal/supervisor"
	"github.com/nightlab-dev/nightlab/activities/sandbox/limits"
)

// Limited is a sandbox that may stop background processes for passing a limit.
type Limited interface {
	// Notices gives the agent one line for each background process stopped since the last call.
	// These lines stay out of other commands' output, which a program may be parsing.
	Notices() string
}

// watcher is a limits.Watch, or noLimits.
type watcher interface {
	Begin(command int)
	End(command int) (*limits.Breach, error)
	Unreported() []limits.Breach
	CheckProcesses() bool
	Close()
}

type noLimits struct{}

func (noLimits) Begin(int)                       {}
func (noLimits) End(int) (*limits.Breach, error) { return nil, nil }
func (noLimits) Unreported() []limits.Breach     { return nil }
func (noLimits) CheckProcesses() bool            { return false }
func (noLimits) Close()                          {}

// writableDirs lists the host folders in which commands can take up room.
func (s Spec) writableDirs() []string {
	return slices.AppendSeq([]string{s.Workspace.Dir, s.Home.Dir, s.Tmp}, maps.Values(s.Writable))
}

// limit begins to enforce limits on an isolated session.
func (s *session) limit(to limits.Limits, dirs []string) error {
	pid := s.conn.process.Process.Pid
	if err := to.Restrict(pid); err != nil {
		return err
	}
	watch, err := limits.NewWatch(limits.Watched{
		Root: fmt.Sprintf("/proc/%d/root", pid),
		Dirs: dirs,
		Kill: s.kill,
		SegmentBytes: func() (int64, error) {
			sent, err := s.conn.send(supervisor.Message{Op: supervisor.Segments})
			if err != nil {
				return 0, err
			}
			kib, err := s.conn.await(context.Background(), sent)
			return int64(kib) << 10, err
		},
	}, to)
	if err == nil {
		s.watch = watch
	}
	return err
}

// endWatching closes the sandbox after an infrastructure error, such as a full disk. The work is
// then redone from a snapshot, so the agent never sees a failure that it did not cause.
func (s *session) endWatching(command int) (*limits.Breach, error) {
	breach, err := s.watch.End(command)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%w: %w", ErrEnded, err), s.Close())
	}
	return breach, nil
}

// couldNotFork matches text, since the supervisor sends errors as text.
func couldNotFork(err error) bool {
	return err != nil && strings.HasSuffix(err.Error(), "bash: "+syscall.EAGAIN.Error())
}

func (s *session) kill(command int) error {
	return s.conn.ask(context.Background(), supervisor.Message{Op: supervisor.Kill, Number: command})
}

func (s *session) Notices() string {
	var notices strings.Builder
	for _, breach := range s.watch.Unreported() {
		fmt.Fprintf(&notices, "[background processes were stopped: the sandbox passed %s. %s]\n", breach.Limit, breach.Advice)
	}
	return notices.String()
}

// exitKilled is the exit code of a command that the sandbox stopped.
const exitKilled = 128 + int(syscall.SIGKILL)

// stoppedFor marks a result as failed, even if its command ended before it could be killed.
func stoppedFor(breach limits.Breach, result Result) Result {
	result.ExitCode, result.Exceeded = exitKilled, breach.Limit
	result.Output = AppendLine(result.Output, fmt.Sprintf("[stopped: the sandbox passed %s. %s]\n", breach.Limit, breach.Advice))
	return result
}

// AppendLine adds a note to a command's output, on a line of its own.
func AppendLine(output, note string) string {
	if note != "" && output != "" && !strings.HasSuffix(output, "\n") {
		output += "\n"
	}
	return output + note
}
