package blame

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"syscall"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/docker"
	"github.com/nightlab-dev/nightlab/activities/sandbox/limits"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// OfError returns the cause of an error from an environment.
func OfError(ctx context.Context, err error) Cause {
	command, isCommand := errors.AsType[*environment.CommandError](err)
	switch {
	case err == nil:
		return ""
	case ctx.Err() != nil || errors.Is(err, bucket.ErrUnreachable) || errors.Is(err, docker.ErrImageMissing) || errors.Is(err, environment.ErrDiskFull) || errors.Is(err, limits.ErrDiskTooFull):
		return Interrupted
	case errors.Is(err, filetree.ErrLimit) || errors.Is(err, docker.ErrProgramsRemoved):
		return Unstorable
	case isCommand && command.Key == environment.TicketSetup:
		return SetupFailed
	case isCommand:
		return ServiceFailed
	}
	return Unknown
}

// OfCommand is a Step's result, for an error from running a task's own commands.
func OfCommand(ctx context.Context, err error) (Cause, error) {
	if errors.As(err, new(*environment.CommandError)) {
		return OfError(ctx, err), nil
	}
	return "", err
}

// Watch remembers the host's count of out-of-memory kills from before some commands.
type Watch struct{ memoryKills string }

// StartWatch must be called before the first of the commands starts.
func StartWatch() Watch { return Watch{memoryKills()} }

// bash gives 128 plus the signal. Other signals come from faults in the program itself.
var killCodes = []int{128 + int(syscall.SIGHUP), 128 + int(syscall.SIGINT), 128 + int(syscall.SIGKILL), 128 + int(syscall.SIGTERM)}

// killWords match how shells and test runners report a child that was killed or ran out of a host resource.
var killWords = regexp.MustCompile(`\b(Killed|Terminated|SIGKILL|SIGTERM)\b|signal: (killed|terminated)|` +
	`(?i:no space left on device|cannot allocate memory|resource temporarily unavailable|too many open files in system)`)

// OfFailure returns the cause behind a check that did not pass. It is empty for an ordinary failure.
func (w Watch) OfFailure(ran sandbox.Result) Cause {
	switch {
	case ran.TimedOut:
		return TimedOut
	case ran.Exceeded != "":
		return OverLimit
	case memoryKills() != w.memoryKills:
		return OutOfMemory
	case looksKilled(ran):
		return Killed
	}
	return ""
}

func looksKilled(ran sandbox.Result) bool {
	return slices.Contains(killCodes, ran.ExitCode) || killWords.MatchString(ran.Output)
}

// ErrOutOfMemory means that the host killed one of the agent's commands, though it kept to its limits.
var ErrOutOfMemory = errors.New("the host ran out of memory, and killed a command; lower concurrency")

// OfAgentCommand returns ErrOutOfMemory if the host killed the command. The model must not see such a result.
func (w Watch) OfAgentCommand(ran sandbox.Result) error {
	if ran.ExitCode != 0 && looksKilled(ran) && w.OfFailure(ran) == OutOfMemory {
		return ErrOutOfMemory
	}
	return nil
}

// BrokeCall reports whether an error means that the host broke one of the agent's calls.
func BrokeCall(ctx context.Context, err error) bool {
	return errors.Is(err, agent.ErrServerDied) || errors.Is(err, environment.ErrDiskFull) || errors.Is(err, ErrOutOfMemory) ||
		errors.Is(err, sandbox.ErrEnded) && ctx.Err() == nil
}

var memoryKillLine = regexp.MustCompile(`oom_kill \d+`)

// memoryKills changes whenever Linux kills a process for want of memory. Elsewhere it is empty.
func memoryKills() string {
	counters, _ := os.ReadFile("/proc/vmstat")
	return string(memoryKillLine.Find(counters))
}
