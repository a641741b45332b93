// Package trialview prints one trial for a person to read.
package trialview

import (
	"bufio"
	"io"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Trial is everything shown.
type Trial struct {
	ID      string          `json:"id"`
	Result  *notebook.Trial `json:"result"` // nil while unfinished
	Tickets []Ticket        `json:"tickets"`

	Grades []notebook.Grade `json:"grades,omitempty"` // oldest first; the last one counts

	Notes []notebook.Note `json:"notes,omitempty"`

	Imported bool `json:"imported,omitempty"`
}

// Ticket is one ticket that has begun.
type Ticket = notebook.Detail

// Write prints the trial. Unless full is set, repeats are folded and long texts are cut.
func (t Trial) Write(w io.Writer, full bool) error {
	f := NewFollower(w, full)
	f.header(t)
	f.grades(t.Grades)
	for _, note := range t.Notes {
		f.line("\nNote, %s:", view.Moment(note.Recorded))
		f.quote("> ", note.Text, notebook.MaxText)
	}
	return f.Update(t)
}

// ticket gives an empty transcript to a ticket that has none.
func (t Trial) ticket(i int) Ticket {
	ticket := t.Tickets[i]
	if ticket.Transcript == nil {
		ticket.Transcript = transcript.FromTurns("", nil, "", transcript.Gaps{})
	}
	return ticket
}

// Follower prints a trial as it grows.
type Follower struct {
	printer
	ticket int // how many are printed to their end
	opened bool
	turns  int // of the next ticket
}

// NewFollower prints to w. See Trial.Write for full.
func NewFollower(w io.Writer, full bool) *Follower {
	return &Follower{printer: printer{out: bufio.NewWriter(w), full: full}}
}

// Update prints what is new since the last call.
func (f *Follower) Update(t Trial) error {
	for f.ticket < len(t.Tickets) {
		ticket := t.ticket(f.ticket)
		if !ticket.Transcript.Started() && ticket.Graded == nil {
			break
		}
		if !f.opened {
			f.line("\n== Ticket %d ==", f.ticket+1)
			f.opening(ticket.Transcript)
			f.opened = true
		}
		f.catchUp(ticket.Transcript)
		if ticket.Graded == nil {
			break
		}
		f.ending(ticket)
		f.ticket, f.opened, f.turns = f.ticket+1, false, 0
	}
	return f.out.Flush()
}

func (p printer) opening(all *transcript.Transcript) {
	p.sharing(all.Shared)
	p.quote("> ", all.Prompt, 12)
}

// End prints the result.
func (f *Follower) End(t Trial) error {
	f.line("")
	f.header(t)
	return f.out.Flush()
}

// catchUp prints new turns. What rules did after a turn is known only once
// something follows it, so it is printed with that.
func (f *Follower) catchUp(all *transcript.Transcript) {
	complete := len(all.Turns)
	if all.Pending() != nil && all.Outcome == "" {
		complete--
	}
	if complete < f.turns {
		f.line("\nAfter a restart, the trial went back to turn %d.", complete)
		f.turns = complete
	}
	idle := idleTurns(all)
	for f.turns < complete {
		if f.turns > 0 {
			f.afterTurn(all, f.turns)
		}
		f.turns += f.step(all, idle, f.turns, complete)
	}
}

// step prints the first turn of a range, or the repeats that it begins with, and counts the turns printed.
func (p printer) step(all *transcript.Transcript, idle []bool, from, to int) int {
	if run := foldable(all, idle, from, to); run > 1 && !p.full {
		p.fold(from+1, all.Turns[from:from+run])
		return run
	}
	p.turn(from+1, all.Turns[from], idle[from])
	return 1
}
