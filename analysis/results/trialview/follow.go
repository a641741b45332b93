package trialview

import (
	"fmt"
	"io"

	"github.com/nightlab-dev/nightlab/analysis/render"
)

// Write prints the trial as far as it has got. Unless full is set, repeats are folded and long texts are cut.
func (t Trial) Write(w io.Writer, full bool) error {
	f := NewFollower(w, full)
	f.out.Print(render.Line{Text: t.title()})
	f.out.Print(t.head()...)
	return f.Update(t)
}

// Follower prints a trial as it grows.
type Follower struct {
	out   *render.TrialWriter
	full  bool
	next  Position // the first turn not yet printed
	begun bool     // whether that ticket's opening is printed
}

// NewFollower prints to w. See Trial.Write for full.
func NewFollower(w io.Writer, full bool) *Follower {
	return &Follower{out: render.NewTrialWriter(w, full), full: full}
}

// Update prints what is new since the last call.
func (f *Follower) Update(t Trial) error {
	for f.next.Ticket < len(t.Tickets) {
		ticket := t.ticket(f.next.Ticket)
		if ticket.Transcript.Started() || ticket.Graded != nil {
			f.catchUp(ticket)
		}
		if ticket.Graded == nil {
			break
		}
		f.next, f.begun = Position{Ticket: f.next.Ticket + 1}, false
	}
	return f.out.Flush()
}

func (f *Follower) catchUp(ticket Ticket) {
	all := ticket.Transcript
	complete := len(all.Turns)
	if all.Pending() != nil && all.Outcome == "" {
		complete--
	}
	tree := ticketTree(f.next.Ticket+1, ticket, f.next.Turn, complete, f.full)
	if !f.begun {
		f.out.BeginTicket(tree)
	}
	if complete < f.next.Turn {
		f.out.Print(render.Heading{Text: fmt.Sprintf("After a restart, the trial went back to turn %d.", complete)})
	}
	f.next.Turn, f.begun = complete, true
	// A turn's events are final only once something follows it, so they are printed with what follows.
	for _, turn := range tree.Turns {
		f.out.Print(eventsAfter(all, turn.Number-1)...)
		f.out.Print(turn.Body...)
	}
	if ticket.Graded != nil {
		f.out.Print(eventsAfter(all, len(all.Turns))...)
		f.out.Print(tree.Ending...)
	}
}

// End prints the result.
func (f *Follower) End(t Trial) error {
	f.out.Print(render.Heading{Text: t.title()})
	f.out.Print(t.result()...)
	return f.out.Flush()
}
