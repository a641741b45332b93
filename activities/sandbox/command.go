package sandbox

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/nightlab-dev/nightlab/internal/awake"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

// Command is a bash script.
type Command struct {
	Script    string
	Args      []string // $1, $2, ...
	Env       []string // NAME=value, for this command and its children; wins over the sandbox's own
	Stdin     []byte
	User      string        // overrides a container's user; other sandboxes have only one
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

// Refusal reports whether the command cannot be started at all, and gives the failed result to show for it.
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

// WithTimeout gives a context that also ends at the command's timeout.
func (c Command) WithTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.Timeout > 0 {
		return awake.WithTimeout(ctx, c.Timeout)
	}
	return context.WithCancel(ctx)
}

// Capture keeps both ends of a stream, in memory that its limit bounds.
type Capture struct {
	headSize, tailSize int
	head, tail         []byte
	total              int64
}

// NewCapture keeps limit bytes, or DefaultMaxOutput if that is 0.
func NewCapture(limit int) *Capture {
	if limit <= 0 {
		limit = DefaultMaxOutput
	}
	return &Capture{headSize: limit / 2, tailSize: limit - limit/2}
}

// Add takes in the next part of the stream.
func (o *Capture) Add(data []byte) {
	o.total += int64(len(data))
	n := min(len(data), o.headSize-len(o.head))
	o.head = append(o.head, data[:n]...)
	o.tail = append(o.tail, data[n:]...)
	if len(o.tail) > 2*o.tailSize {
		o.tail = append(o.tail[:0], o.tail[len(o.tail)-o.tailSize:]...)
	}
}

// Result gives what was kept, as text with secrets masked.
func (o *Capture) Result() Result {
	var result Result
	if result.Truncated = o.total > int64(o.headSize)+int64(o.tailSize); result.Truncated {
		head, tail := withoutSplitEnd(o.head), withoutSplitStart(o.tail[len(o.tail)-o.tailSize:])
		secrets.MaskCut(head, tail)
		result.Output = fmt.Sprintf("%s\n[... %d bytes cut ...]\n%s", head, o.total-int64(len(head)+len(tail)), tail)
	} else {
		result.Output = secrets.MaskText(string(o.head) + string(o.tail))
	}
	result.Output = strings.ToValidUTF8(result.Output, "\uFFFD")
	return result
}

func withoutSplitEnd(text []byte) []byte {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if !utf8.FullRune(text[i:]) {
			return text[:i]
		}
	}
	return text
}

func withoutSplitStart(text []byte) []byte {
	for i := 1; i < utf8.UTFMax && len(text) > 0 && !utf8.RuneStart(text[0]); i++ {
		text = text[1:]
	}
	return text
}
