package sandbox

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/internal/awake"
)

// Command is a bash script.
type Command struct {
	Script    string
	Args      []string // $1, $2, ...
	Env       []string // NAME=value, for this command and its children; wins over the sandbox's own
	Stdin     []byte
	User      string        // in a container, replaces the sandbox's; other kinds have only one
	Timeout   time.Duration // 0 means none
	MaxOutput int           // bytes kept, half from each end; 0 means DefaultMaxOutput
}

// DefaultMaxOutput is how many bytes of a command's output are kept.
const DefaultMaxOutput = 16 << 10

// Result is how a command ended.
type Result struct {
	Output    string // standard output and error, interleaved, as valid UTF-8; says where it was cut
	Truncated bool
	ExitCode  int // 128 plus the signal for a killed command
	TimedOut  bool
	Exceeded  string // the sandbox's limit that the command was stopped for passing; empty for none
}

// exitCannotRun is bash's exit code for a command that it cannot start.
const exitCannotRun = 126

// Refusal gives the result of a command that no sandbox can start.
func (c Command) Refusal() (result Result, refused bool) {
	if reason := whyNotRunnable(c); reason != "" {
		return Result{Output: "bash: " + reason + "\n", ExitCode: exitCannotRun}, true
	}
	return Result{}, false
}

func whyNotRunnable(command Command) string {
	words := slices.Concat(command.Args, command.Env)
	args := strings.Join(words, "")
	const pointerAndNul = 9
	switch {
	case strings.ContainsRune(command.Script, 0) || strings.ContainsRune(args, 0):
		return "a command cannot contain a NUL byte"
	case len(args)+pointerAndNul*len(words) > maxArgs:
		return fmt.Sprintf("the arguments are longer than %d bytes", maxArgs)
	default:
		return ""
	}
}

// Limit gives a context that also ends at the command's timeout.
func (c Command) Limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.Timeout > 0 {
		return awake.WithTimeout(ctx, c.Timeout)
	}
	return context.WithCancel(ctx)
}
