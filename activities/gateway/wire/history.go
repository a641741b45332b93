package wire

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
)

// Result is what the agent says came of a call.
type Result protocol.Result

func (r *Request) resultsIn(it protocol.Item) []protocol.Result {
	if it.Role == protocol.Model || it.Role == protocol.System {
		return nil
	}
	return r.Protocol.Results(gjson.Parse(it.Raw))
}

// Result finds the latest result of a call.
func (r *Request) Result(id string) (Result, bool) {
	for _, it := range slices.Backward(r.Items) {
		for _, result := range r.resultsIn(it) {
			if result.ID == id {
				return Result(result), true
			}
		}
	}
	return Result{}, false
}

// Text is what the model is shown, without pictures.
func (r Result) Text() string { return protocol.TextOf(r.Output) }

var exitCode = regexp.MustCompile(strings.Join([]string{
	`\A(?:Error: )?Exit code:? (-?\d+)`,                                // Claude Code, and Codex's shell
	`\A(?:Chunk ID.*\n)?Wall time.*\nProcess exited with code (-?\d+)`, // Codex
	`(?m:^)\{"chunk_id":"\w*",[^{}]*?"exit_code":(-?[1-9]\d*)`,         // Codex's scripts: the first failure
	`Command exited with code (-?\d+)\s*\z`,                            // pi
	`\A\s*(?:<returncode>|\{\s*"returncode":\s*)(-?\d+)`,               // mini-swe-agent
}, "|"))

// ExitCode is that of a shell command, where the agent's format shows it. Otherwise it is 1 for an error, or 0.
func (r Result) ExitCode(shell bool) int {
	if shell {
		if match := exitCode.FindStringSubmatch(r.Text()); match != nil {
			if code, err := strconv.Atoi(cmp.Or(match[1:]...)); err == nil {
				return code
			}
		}
	}
	if r.Failed {
		return 1
	}
	return 0
}

// Anchor identifies a point in a history where the model is about to reply. It is counted from
// a call's id, since agents rewrite most other things between requests.
type Anchor struct {
	call    string // the latest call with a result; "" before any
	times   int    // how often that id has occurred, since some servers reuse ids
	replies int    // the model's replies since that result
}

// Anchors returns each anchor's position in the history, and the last anchor.
func (r *Request) Anchors() (positions map[Anchor]int, end Anchor) {
	positions = map[Anchor]int{}
	times := map[string]int{}
	for i, it := range r.Items {
		if r.BeginsTurn(i) {
			positions[end] = i
			end.replies++
		}
		for _, result := range r.resultsIn(it) {
			times[result.ID]++
			end = Anchor{call: result.ID, times: times[result.ID]}
		}
	}
	positions[end] = len(r.Items)
	return positions, end
}
