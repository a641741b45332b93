package transcript

import (
	"crypto/sha256"
	"iter"
	"slices"
)

// Gaps is what the source of a transcript did not record. Measures that rest on it are unknown.
type Gaps struct {
	Edits bool `json:"edits,omitempty"` // Result.Changed
	Time  bool `json:"time,omitempty"`  // Turn.At and Result.At
	Calls bool `json:"calls,omitempty"` // Turn.Calls: the commands are somewhere in the text

	ExitCodes bool `json:"exit_codes,omitempty"` // Result.ExitCode
}

// Data is something that a transcript may lack, in the words of error messages.
type Data string

// The kinds of data.
const (
	CostData     Data = "the cost"
	TokenData    Data = "the number of tokens"
	TimeData     Data = "the time"
	EditData     Data = "the number of edits"
	CallData     Data = "the calls"
	ExitCodeData Data = "exit codes"
)

// Lacks reports whether the data is missing for some turn.
func (t *Transcript) Lacks(data Data) bool {
	switch data {
	case CostData:
		return t.counters.Used.DollarsUnknown
	case TokenData:
		return t.counters.Used.TokensUnknown
	case TimeData:
		return t.Gaps.Time
	case EditData:
		return t.Gaps.Edits
	case CallData:
		return t.Gaps.Calls
	}
	return data == ExitCodeData && t.Gaps.ExitCodes
}

// FromTurns builds and measures a transcript from finished turns, such as
// imported ones. A call may lack its result.
func FromTurns(prompt string, turns []Turn, outcome Outcome, gaps Gaps) *Transcript {
	t := &Transcript{Prompt: prompt, Outcome: outcome, Gaps: gaps, started: true}
	for _, turn := range turns {
		t.replayTurn(turn, func(*Transcript) bool { return true })
	}
	return t
}

// Recounted makes a transcript that was decoded from JSON ready to be measured.
func (t *Transcript) Recounted() *Transcript {
	fresh := FromTurns(t.Prompt, t.Turns, t.Outcome, t.Gaps)
	fresh.System, fresh.Trims, fresh.Docs = t.System, t.Trims, t.Docs
	fresh.AddSideTurns(t.SideTurns)
	return fresh
}

// Moments plays the transcript again, and pauses wherever rules are judged:
// before each call that could run, which is then pending, and after each turn.
// It yields one growing transcript, as it stood at each moment.
func (t *Transcript) Moments() iter.Seq[*Transcript] {
	return func(yield func(*Transcript) bool) {
		sofar := &Transcript{System: t.System, Prompt: t.Prompt, Gaps: t.Gaps, started: true}
		for i, turn := range t.Turns {
			visit := yield
			if i == len(t.Turns)-1 {
				visit = untilUnanswered(turn, yield)
			}
			if !sofar.replayTurn(turn, visit) {
				return
			}
		}
	}
}

// untilUnanswered ends a replay where a ticket was cut off: at the first call of its last turn with no result.
func untilUnanswered(last Turn, yield func(*Transcript) bool) func(*Transcript) bool {
	return func(sofar *Transcript) bool {
		return yield(sofar) && (sofar.Pending() == nil || last.Calls[sofar.counters.answered].Result != nil)
	}
}

// Ahead yields the transcript as it would be before each remaining call of the last turn,
// without the results of earlier calls. It does not change t.
func (t *Transcript) Ahead() iter.Seq[*Transcript] {
	return func(yield func(*Transcript) bool) {
		if t.Pending() == nil {
			return
		}
		view := *t
		view.counters.seen, view.counters.perTool = map[[sha256.Size]byte]callUses{}, map[string]int{}
		for _, call := range t.Turns[len(t.Turns)-1].Calls {
			key := fingerprint(call)
			view.counters.seen[key] = t.counters.seen[key]
		}
		for view.Pending() != nil && yield(&view) {
			view.advanceCall()
		}
	}
}

// replayTurn adds a stored turn step by step, as a journal would, until visit returns false.
func (t *Transcript) replayTurn(stored Turn, visit func(*Transcript) bool) bool {
	t.spending.spend.add(stored.Charge)
	t.addTurn(asReplied(stored), stored.At)
	for call := t.Pending(); call != nil; call = t.Pending() {
		if !visit(t) {
			return false
		}
		*call = stored.Calls[t.counters.answered]
		t.advanceCall()
	}
	t.counters.elapsed = max(t.counters.elapsed, stored.Elapsed())
	if !visit(t) {
		return false
	}
	t.addFirings(stored.Fired)
	return true
}

// asReplied returns the turn as it was when the reply arrived: without results and firings.
func asReplied(turn Turn) Turn {
	turn.Fired, turn.Calls = nil, slices.Clone(turn.Calls)
	for i := range turn.Calls {
		if call := &turn.Calls[i]; !call.Malformed {
			call.Result, call.Begun, call.Denied = nil, false, false
		}
	}
	return turn
}
