// Package transcript holds what an agent did on a ticket, and the measures taken from it.
package transcript

import (
	"encoding/json"
	"time"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Transcript is one ticket's conversation, independent of any wire protocol.
type Transcript struct {
	System    string      `json:"system,omitempty"`
	Prompt    string      `json:"prompt"`
	Turns     []Turn      `json:"turns"`
	Outcome   Outcome     `json:"outcome,omitempty"`  // empty until the ticket has ended
	Snapshot  filetree.ID `json:"snapshot,omitempty"` // the latest; empty if anything happened since
	Gaps      Gaps        `json:"gaps,omitzero"`
	Shared    *Shared     `json:"shared,omitempty"` // nil unless it began as a copy
	Forks     []Fork      `json:"forks,omitempty"`
	Trims     []Trim      `json:"trims,omitempty"`
	SideTurns []SideTurn  `json:"asides,omitempty"`
	Docs      *Excerpts   `json:"docs,omitempty"` // to go with the prompt, or with a rule's message
	Program   Program     `json:"program,omitzero"`

	followers   []Follower
	size        int64 // the journal's size after the latest event that was applied
	started     bool
	counters    counters
	spending    spending
	firingState firingState
}

// Turn is one reply of the model.
type Turn struct {
	Text  string `json:"text,omitempty"`
	Calls []Call `json:"calls,omitempty"`
	Charge
	Server     Server          `json:"served,omitzero"`
	Refused    bool            `json:"refused,omitempty"`
	Correction string          `json:"correction,omitempty"` // the answer to a reply that neither called a tool nor finished
	Fault      Fault           `json:"fault,omitempty"`      // why it was corrected
	Extra      json.RawMessage `json:"extra,omitempty"`      // the protocol's own fields, such as reasoning
	At         time.Duration   `json:"at_ns,omitempty"`      // agent time when the reply came
	Fired      []Firing        `json:"fired,omitempty"`      // first those on its calls, then those after it
	Delivered  []string        `json:"delivered,omitempty"`  // the changes that were new in the request that it answers
	Restated   []string        `json:"restated,omitempty"`   // rules whose message was sent again, because the agent had compacted its history
}

// Server is who answered, as the reply itself says.
type Server struct {
	Model    string `json:"model"`
	Provider string `json:"provider,omitempty"`
}

// Finishing reports whether the agent means the turn to be its last.
func (t Turn) Finishing() bool { return len(t.Calls) == 0 && t.Correction == "" }

// Elapsed is the agent time at the turn's latest result, or else at its reply.
func (t Turn) Elapsed() time.Duration {
	elapsed := t.At
	for _, call := range t.Calls {
		if call.Result != nil {
			elapsed = max(elapsed, call.Result.At)
		}
	}
	return elapsed
}

// Charge is what one reply used up.
type Charge struct {
	Usage *Usage   `json:"usage,omitempty"`    // nil when the server did not say
	Cost  *float64 `json:"cost_usd,omitempty"` // nil when unknown
}

// Usage counts tokens, as the server reported them.
type Usage struct {
	Input      int `json:"input"`                 // the whole prompt, cached or not
	Output     int `json:"output"`                // reasoning included
	CacheRead  int `json:"cache_read,omitempty"`  // the part of Input that came from the prompt cache
	CacheWrite int `json:"cache_write,omitempty"` // the part of Input that was put in it

	CacheWriteHour int `json:"cache_write_1h,omitempty"` // the part of CacheWrite that is kept for one hour
}

// Call is one tool call.
type Call struct {
	ID        string          `json:"id"`
	Tool      string          `json:"tool"`
	Arguments string          `json:"arguments"`           // fixed if possible, or else as the model wrote them
	Malformed bool            `json:"malformed,omitempty"` // never run; Result holds the correction
	Renamed   bool            `json:"renamed,omitempty"`   // ID replaces one that was missing or taken
	Fault     Fault           `json:"fault,omitempty"`     // what was fixed, or why it is malformed
	Extra     json.RawMessage `json:"extra,omitempty"`     // the protocol's own fields
	Denied    bool            `json:"denied,omitempty"`    // never run, because of a rule; Result holds the reason
	Begun     bool            `json:"begun,omitempty"`
	Result    *Result         `json:"result,omitempty"`
}

// Ran reports whether the call was carried out: it has a result, and was neither malformed nor denied.
func (c Call) Ran() bool { return c.Result != nil && !c.Malformed && !c.Denied }

// Result is how a call ended.
type Result struct {
	Output      string        `json:"output"` // exactly what the model is shown
	ExitCode    int           `json:"exit_code"`
	Changed     []string      `json:"changed,omitempty"`  // files whose content changed
	Passages    []Passage     `json:"passages,omitempty"` // of documentation, in Output
	TimedOut    bool          `json:"timed_out,omitempty"`
	Interrupted bool          `json:"interrupted,omitempty"` // cut off by a restart
	Unreported  bool          `json:"unreported,omitempty"`  // an outside agent sent no result, and may not have run the call
	At          time.Duration `json:"at_ns,omitempty"`       // agent time when the call ended
}

// Started reports whether the prompts have been stored.
func (t *Transcript) Started() bool { return t.started }

// Elapsed is the agent time so far.
func (t *Transcript) Elapsed() time.Duration { return t.counters.elapsed }

// Pending returns the first call that has no result yet, or nil.
func (t *Transcript) Pending() *Call {
	if len(t.Turns) == 0 {
		return nil
	}
	calls := t.Turns[len(t.Turns)-1].Calls
	if t.counters.answered == len(calls) {
		return nil
	}
	return &calls[t.counters.answered]
}

// Outcome says how a ticket or a trial ended.
type Outcome string

// The outcomes. All but Invalid are graded.
const (
	Finished     Outcome = "finished"
	TimeLimit    Outcome = "time_limit"
	TurnLimit    Outcome = "turn_limit"
	CostLimit    Outcome = "cost_limit"
	ContextLimit Outcome = "context_limit"
	Stopped      Outcome = "stopped"
	FormatError  Outcome = "format_error"
	Refused      Outcome = "refused"
	Invalid      Outcome = "invalid"
)

// Program is the process of an outside agent.
type Program struct {
	Version  string `json:"version"`             // with the agent's name
	ExitCode *int   `json:"exit_code,omitempty"` // nil unless it ended by itself
	Output   string `json:"output,omitempty"`    // the last that it printed
}

// Trim is how much of the history is left out of requests, so that it fits the
// model's context. The transcript itself keeps everything.
type Trim struct {
	After   int `json:"after"`   // the turn after which the context was full
	Outputs int `json:"outputs"` // how many of the first turns lose their tool output
	Turns   int `json:"turns"`   // how many of the first turns are left out
}

// Trimmed is the trim in force, which is zero if there has been none.
func (t *Transcript) Trimmed() Trim {
	if len(t.Trims) == 0 {
		return Trim{}
	}
	return t.Trims[len(t.Trims)-1]
}
