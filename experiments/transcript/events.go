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
	kindPassed   kind = "passed" // agent time, with no call to count it
	kindEnd      kind = "end"
	kindSnapshot kind = "snapshot"
	kindRewind   kind = "rewind"
	kindTrim     kind = "trim"    // the context was full, and requests go on with less history
	kindDocs     kind = "docs"    // passages are set aside for the ticket
	kindProgram  kind = "program" // what is known of an outside agent's process

	kindFollowed  kind = "followed"  // by other arms, from the start
	kindFork      kind = "fork"      // some of them leave, with a snapshot
	kindInherited kind = "inherited" // all before it is a copy of another trial's journal
)

// event is one line of a journal.
type event struct {
	Format   int           `json:"format,omitempty"`
	Kind     kind          `json:"event"`
	Elapsed  time.Duration `json:"elapsed_ns"`      // agent time up to and including this event
	Aside    string        `json:"aside,omitempty"` // the side conversation that it belongs to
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
	Docs     *Handout      `json:"docs,omitempty"`
	Program  Program       `json:"program,omitzero"`

	Followers []Follower `json:"followers,omitempty"`
	Arms      []string   `json:"arms,omitempty"`
	Shared    *Shared    `json:"shared,omitempty"`

	end int64 // the size of the journal once it has this line
}

func (e event) write(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false) // a protocol's own fields must come back unchanged
	return encoder.Encode(e)
}

// fold turns events into a transcript.
type fold struct {
	transcript Transcript
	kept       []event // those that no rewind has dropped
	stored     int     // how many of them the last snapshot covers
}

// check says why e cannot come next.
func (f *fold) check(e event) error {
	if e.Aside != "" {
		return nil
	}
	pending := f.transcript.Pending() != nil
	switch e.Kind {
	case kindBegin, kindResult, kindDenied:
		if !pending {
			return fmt.Errorf("a %s event with no call waiting", e.Kind)
		}
	case kindFired:
		if pending || len(f.transcript.Turns) == 0 {
			return errors.New("rules fired with no finished turn")
		}
	case kindReply:
		if pending {
			return errors.New("a reply while a call is still waiting")
		}
	case kindStart, kindRequest, kindRejected, kindLost, kindEmpty, kindPassed, kindEnd, kindSnapshot, kindRewind, kindTrim, kindDocs, kindProgram, kindFollowed, kindFork, kindInherited:
	default:
		return fmt.Errorf("unknown event %q", e.Kind)
	}
	return nil
}

func (f *fold) add(e event) {
	if e.Aside != "" {
		f.transcript.addAside(e)
		return
	}
	f.transcript.bill.apply(e)
	if e.Kind == kindRewind {
		f.kept = f.kept[:f.stored]
		f.transcript = Transcript{bill: f.transcript.bill}
		for _, kept := range f.kept {
			f.transcript.apply(kept)
		}
		return
	}
	f.kept = append(f.kept, e)
	if e.Snapshot != "" {
		f.stored = len(f.kept)
	}
	f.transcript.apply(e)
}

func (b *bill) apply(e event) {
	switch e.Kind {
	case kindReply:
		b.spend.add(e.Turn.Charge)
	case kindEmpty:
		b.spend.add(e.Charge)
	case kindInherited:
		b.inherited, b.discarded = b.spend, Discarded{}
	case kindLost:
		b.abandon()
		b.discardReply(e.Charge)
	case kindRewind:
		b.abandon()
		b.abandonAsides()
		b.discard()
	case kindRejected:
	default:
		b.abandon()
	}
	b.inFlight = e.Kind == kindRequest
	if e.Snapshot != "" {
		b.stored = b.spend
	}
}

func (t *Transcript) apply(e event) {
	t.work.elapsed, t.Snapshot, t.size = e.Elapsed, e.Snapshot, e.end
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
		t.work.faults.count(&t.work.faults.corrected, EmptyReply)
	case kindTrim:
		t.Trims = append(t.Trims, e.Trim)
		t.work.lastInput, t.work.peakInput = 0, 0
	case kindReply:
		t.addTurn(e.Turn, e.Elapsed)
	case kindBegin:
		t.Pending().Begun = true
	case kindResult, kindDenied:
		call, result := t.Pending(), e.Result
		result.At = e.Elapsed
		call.Result, call.Denied = &result, e.Kind == kindDenied
		t.addFirings(e.Fired)
		t.passCall()
	case kindFired:
		t.addFirings(e.Fired)
	case kindEnd:
		t.Outcome = e.Outcome
		for t.Pending() != nil {
			t.passCall()
		}
	}
}

func (t *Transcript) addTurn(turn Turn, at time.Duration) {
	turn.At = at
	turn.Calls = slices.Clone(turn.Calls) // results must not leak into the kept event
	t.Turns = append(t.Turns, turn)
	t.work.addTurn(turn)
	t.reachCall()
}

// reachCall counts calls up to the first that has no result.
func (t *Transcript) reachCall() {
	for call := t.Pending(); call != nil; call = t.Pending() {
		if t.work.addCall(call); call.Result == nil {
			return
		}
		t.work.answered++ // malformed, so its result came with the reply
	}
}

// passCall leaves the pending call behind, with or without a result.
func (t *Transcript) passCall() {
	t.work.addResult(t.Pending())
	t.work.answered++
	t.reachCall()
}
