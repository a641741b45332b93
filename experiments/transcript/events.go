package transcript

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// format is the version of the journal, stated on its first line.
const format = 1

type kind string

const (
	kindStart    kind = "start"
	kindRequest  kind = "request"  // about to be sent
	kindRejected kind = "rejected" // the server turned it away, so nothing was paid
	kindLost     kind = "lost"     // it broke off, and may have been paid for
	kindEmpty    kind = "empty"    // its reply held nothing
	kindReply    kind = "reply"
	kindBegin    kind = "begin" // of the pending call
	kindResult   kind = "result"
	kindDenied   kind = "denied" // the pending call was not allowed to run
	kindFired    kind = "fired"  // all the rules that fired after a turn, at once
	kindIdle     kind = "passed" // agent time spent outside any call
	kindEnd      kind = "end"
	kindSnapshot kind = "snapshot"
	kindRewind   kind = "rewind"
	kindTrim     kind = "trim"    // the context was full, and requests go on with less history
	kindDocs     kind = "docs"    // passages are stored for the ticket
	kindProgram  kind = "program" // what is known of an outside agent's process

	kindFollowed  kind = "followed"  // other arms share this conversation from its start
	kindFork      kind = "fork"      // some followers diverge, with a snapshot
	kindInherited kind = "inherited" // all before it is a copy of another trial's journal
)

// event is one line of a journal.
type event struct {
	Format   int           `json:"format,omitempty"`
	Kind     kind          `json:"event"`
	Elapsed  time.Duration `json:"elapsed_ns"`      // agent time up to and including this event
	Side     string        `json:"aside,omitempty"` // the side conversation that it belongs to
	System   string        `json:"system,omitempty"`
	Prompt   string        `json:"prompt,omitempty"`
	Cause    string        `json:"cause,omitempty"`
	Charge   Charge        `json:"charge,omitzero"`
	Turn     Turn          `json:"turn,omitzero"`
	Result   Result        `json:"result,omitzero"`
	Fired    []Firing      `json:"fired,omitempty"`
	Outcome  Outcome       `json:"outcome,omitempty"`
	Snapshot filetree.ID   `json:"snapshot,omitempty"`
	Trim     Trim          `json:"trim,omitzero"`
	Docs     *Excerpts     `json:"docs,omitempty"`
	Program  Program       `json:"program,omitzero"`

	Followers []Follower `json:"followers,omitempty"`
	Arms      []string   `json:"arms,omitempty"`
	Shared    *Shared    `json:"shared,omitempty"`

	end int64 // the journal's size after this line
}

func (e event) write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // a protocol's own fields must come back unchanged
	return encoder.Encode(e)
}

// builder builds a transcript from events.
type builder struct {
	transcript Transcript
	kept       []event // those that no rewind has dropped
	stored     int     // how many of them the last snapshot covers
}

// check says why e cannot come next.
func (b *builder) check(e event) error {
	if e.Side != "" {
		return nil
	}
	pending := b.transcript.Pending() != nil
	switch e.Kind {
	case kindBegin, kindResult, kindDenied:
		if !pending {
			return fmt.Errorf("a %s event with no call waiting", e.Kind)
		}
	case kindFired:
		if pending || len(b.transcript.Turns) == 0 {
			return errors.New("rules fired with no finished turn")
		}
	case kindReply:
		if pending {
			return errors.New("a reply while a call is still waiting")
		}
	case kindStart, kindRequest, kindRejected, kindLost, kindEmpty, kindIdle, kindEnd, kindSnapshot, kindRewind, kindTrim, kindDocs, kindProgram, kindFollowed, kindFork, kindInherited:
	default:
		return fmt.Errorf("unknown event %q", e.Kind)
	}
	return nil
}

func (b *builder) add(e event) {
	if e.Side != "" {
		b.transcript.addSideEvent(e)
		return
	}
	b.transcript.spending.apply(e)
	if e.Kind == kindRewind {
		b.kept = b.kept[:b.stored]
		b.transcript = Transcript{spending: b.transcript.spending}
		for _, kept := range b.kept {
			b.transcript.apply(kept)
		}
		return
	}
	b.kept = append(b.kept, e)
	if e.Snapshot != "" {
		b.stored = len(b.kept)
	}
	b.transcript.apply(e)
}

func (t *Transcript) apply(e event) {
	t.counters.elapsed, t.Snapshot, t.size = e.Elapsed, e.Snapshot, e.end
	switch e.Kind {
	case kindDocs:
		t.Docs = e.Docs
	case kindProgram:
		t.Program = e.Program
	case kindFollowed:
		t.followers = e.Followers
	case kindFork:
		t.addForks(e.Arms)
	case kindInherited:
		t.Shared, t.Forks, t.followers = e.Shared, nil, nil
	case kindStart:
		t.System, t.Prompt, t.started = e.System, e.Prompt, true
	case kindEmpty:
		t.counters.faults.count(&t.counters.faults.corrected, EmptyReply)
	case kindTrim:
		t.Trims = append(t.Trims, e.Trim)
		t.counters.lastInput, t.counters.peakInput = 0, 0
	case kindReply:
		t.addTurn(e.Turn, e.Elapsed)
	case kindBegin:
		t.Pending().Begun = true
	case kindResult, kindDenied:
		call, result := t.Pending(), e.Result
		result.At = e.Elapsed
		call.Result, call.Denied = &result, e.Kind == kindDenied
		t.addFirings(e.Fired)
		t.advanceCall()
	case kindFired:
		t.addFirings(e.Fired)
	case kindEnd:
		t.Outcome = e.Outcome
		for t.Pending() != nil {
			t.advanceCall()
		}
	}
}

func (t *Transcript) addTurn(turn Turn, at time.Duration) {
	turn.At = at
	turn.Calls = slices.Clone(turn.Calls) // results must not leak into the kept event
	t.Turns = append(t.Turns, turn)
	t.counters.addTurn(turn)
	t.countNewCalls()
}

// countNewCalls counts calls up to and including the first that has no result.
func (t *Transcript) countNewCalls() {
	for call := t.Pending(); call != nil; call = t.Pending() {
		if t.counters.addCall(call); call.Result == nil {
			return
		}
		t.counters.answered++ // malformed, so its result came with the reply
	}
}

// advanceCall moves on from the pending call, whether or not it has a result.
func (t *Transcript) advanceCall() {
	t.counters.addResult(t.Pending())
	t.counters.answered++
	t.countNewCalls()
}
