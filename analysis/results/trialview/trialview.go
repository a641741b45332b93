// Package trialview builds the tree of one trial, for terminals and pages.
package trialview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Trial is what is known of one trial.
type Trial struct {
	ID      string          `json:"id"`
	Result  *notebook.Trial `json:"result"` // nil while unfinished
	Tickets []Ticket        `json:"tickets"`

	Grades []notebook.Grade `json:"grades,omitempty"` // oldest first; the last one counts

	Notes []notebook.Note `json:"notes,omitempty"`

	Imported bool `json:"imported,omitempty"`
}

// Ticket is one ticket that has begun.
type Ticket = imports.Detail

// HasTranscript reports whether any ticket has one. An imported trial may have only its checks.
func (t Trial) HasTranscript() bool {
	return slices.ContainsFunc(t.Tickets, func(one Ticket) bool { return one.Transcript != nil })
}

// ticket gives an empty transcript to a ticket that has none.
func (t Trial) ticket(i int) Ticket {
	ticket := t.Tickets[i]
	if ticket.Transcript == nil {
		ticket.Transcript = transcript.FromTurns("", nil, "", transcript.Gaps{})
	}
	return ticket
}

// Position is a turn of a ticket, both counted from 0.
type Position struct{ Ticket, Turn int }

// Tree builds the trial from a position on, with repeated turns folded.
func (t Trial) Tree(from Position) render.Trial {
	tree := render.Trial{Title: t.title(), Head: t.head()}
	for i, turn := from.Ticket, from.Turn; i < len(t.Tickets); i, turn = i+1, 0 {
		ticket := t.ticket(i)
		tree.Tickets = append(tree.Tickets, ticketTree(i+1, ticket, turn, len(ticket.Transcript.Turns), false))
	}
	return tree
}

// ticketTree holds the turns in the range from:to. With full, it folds no turn and lists the tests that passed too.
func ticketTree(number int, ticket Ticket, from, to int, full bool) render.Ticket {
	tree := render.Ticket{Number: number, Opening: opening(ticket.Transcript), Turns: turns(ticket.Transcript, from, to, full)}
	if ticket.Graded != nil {
		tree.Ending = ending(ticket, full)
	}
	return tree
}

// nodes is a list under construction.
type nodes []render.Node

func (n *nodes) add(node render.Node) { *n = append(*n, node) }

func (n *nodes) heading(format string, args ...any) {
	n.add(render.Heading{Text: fmt.Sprintf(format, args...)})
}

func (n *nodes) line(depth int, format string, args ...any) {
	n.add(render.Line{Depth: depth, Text: fmt.Sprintf(format, args...)})
}

func (n *nodes) fact(label, format string, args ...any) {
	n.add(render.Fact{Label: label, Text: fmt.Sprintf(format, args...)})
}

// quote leaves out an empty quote.
func (n *nodes) quote(q render.Quote) {
	if q.Text = strings.TrimRight(q.Text, "\n"); q.Text != "" {
		n.add(q)
	}
}

func (n *nodes) output(text string, maxLines int) {
	n.quote(render.Quote{Kind: render.Output, Depth: 2, Text: text, MaxLines: maxLines})
}

// FirstDifference finds the first turn at which two trials made different calls, or different rules fired.
func FirstDifference(a, b Trial) (at Position, found bool) {
	for i := range min(len(a.Tickets), len(b.Tickets)) {
		left, right := a.ticket(i).Transcript.Turns, b.ticket(i).Transcript.Turns
		same := 0
		for same < min(len(left), len(right)) && sameTurn(left[same], right[same]) {
			same++
		}
		if same < max(len(left), len(right)) {
			return Position{i, same}, true
		}
	}
	if len(a.Tickets) != len(b.Tickets) {
		return Position{Ticket: min(len(a.Tickets), len(b.Tickets))}, true
	}
	return Position{}, false
}

// sameTurn ignores the calls' output and the text beside them, which vary even when two runs do the same.
func sameTurn(a, b transcript.Turn) bool {
	return slices.EqualFunc(a.Calls, b.Calls, func(a, b transcript.Call) bool { return describe(a) == describe(b) }) &&
		slices.EqualFunc(a.Fired, b.Fired, func(a, b transcript.Firing) bool { return a.Rule == b.Rule }) &&
		(len(a.Calls) > 0 || a.Text == b.Text)
}
