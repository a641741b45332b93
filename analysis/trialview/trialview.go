// Package trialview prints one trial for a person to read.
package trialview

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// Trial is everything shown.
type Trial struct {
	ID      string          `json:"id"`
	Result  *notebook.Trial `json:"result"` // nil while unfinished
	Tickets []Ticket        `json:"tickets"`
}

// Ticket is one ticket that has begun.
type Ticket struct {
	Transcript *transcript.Transcript `json:"transcript"`
	Graded     *notebook.Ticket       `json:"graded"` // nil until its checks have run
	Diff       string                 `json:"diff"`
}

// Write prints the trial. Unless full is set, long texts are cut.
func (t Trial) Write(w io.Writer, full bool) error {
	p := printer{out: bufio.NewWriter(w), full: full}
	p.header(t)
	for i, ticket := range t.Tickets {
		p.line("\n== Ticket %d ==", i+1)
		p.quote("> ", ticket.Transcript.Prompt, 12)
		for j, turn := range ticket.Transcript.Turns {
			p.turn(j+1, turn)
		}
		p.ending(ticket)
	}
	return p.out.Flush()
}

type printer struct {
	out  *bufio.Writer // keeps the first error for Flush
	full bool
}

func (p printer) line(format string, args ...any) {
	_, _ = fmt.Fprintln(p.out, safetext.Terminal(fmt.Sprintf(format, args...)))
}

const maxColumns = 160

// quote prints text behind a margin, so that it cannot pass for nightlab's own.
func (p printer) quote(margin, text string, most int) {
	if text = strings.TrimRight(text, "\n"); text == "" {
		return
	}
	lines := strings.Split(text, "\n")
	if !p.full && len(lines) > most+1 {
		gap := fmt.Sprintf("... %d lines; --full shows them", len(lines)-most)
		lines = append(append(lines[:most/2:most/2], gap), lines[len(lines)-most/2:]...)
	}
	for _, line := range lines {
		if short := fmt.Sprintf("%.*s", maxColumns, line); !p.full && short != line {
			line = short + "..."
		}
		p.line("%s%s", margin, line)
	}
}

func (p printer) header(t Trial) {
	result := t.Result
	switch {
	case result == nil:
		p.line("%s: unfinished", t.ID)
		return
	case result.Score == nil:
		p.line("%s: invalid", t.ID)
		p.quote("  ", result.Cause, 12)
	default:
		p.line("%s: score %.2f, %s", t.ID, *result.Score, result.Outcome)
	}
	cost := "cost unknown"
	if result.Cost != nil {
		cost = fmt.Sprintf("$%.4f", *result.Cost)
	}
	p.line("%d of %d tickets passed; %d turns, %d calls, %d edits; %d tokens in, %d out; %s; %.1f s", result.TicketsPassed, result.TicketsTotal,
		result.Turns, result.Calls, result.Edits, result.InputTokens, result.OutputTokens, cost, result.Seconds)
	if result.LostRequests > 0 {
		p.line("Requests lost before their reply was stored: %d. They may have been billed.", result.LostRequests)
	}
	if result.Scripted {
		p.line("The model was scripted.")
	}
}

func (p printer) turn(number int, turn transcript.Turn) {
	p.line("\nTurn %d", number)
	p.quote("  : ", turn.Text, 8)
	for _, call := range turn.Calls {
		p.quote("  $ ", call.Tool+" "+call.Arguments, 8)
		if call.Result == nil {
			p.line("    no result")
			continue
		}
		p.quote("    | ", call.Result.Output, 6)
		if len(call.Result.Changed) > 0 {
			p.quote("    edited ", strings.Join(call.Result.Changed, ", "), 2)
		}
	}
	p.quote("  ! ", turn.Correction, 4)
}

func (p printer) ending(ticket Ticket) {
	if ticket.Graded == nil {
		p.line("\nNot graded yet.")
		return
	}
	p.line("\nEnded: %s", ticket.Graded.Outcome)
	if ticket.Diff == "" {
		p.line("\nNo file changed.")
	} else {
		p.line("\nDiff")
		p.quote("  ", ticket.Diff, 400)
	}
	p.line("\nChecks")
	for _, check := range ticket.Graded.Checks {
		p.check(check, ticket.Graded.Number)
	}
}

func (p printer) check(check notebook.CheckResult, ticket int) {
	verdict, kind := "FAIL", "required"
	if check.Passed {
		verdict = "pass"
	}
	if check.Weight > 0 {
		kind = fmt.Sprintf("weight %g", check.Weight)
	}
	if check.Ticket != ticket {
		kind += fmt.Sprintf(", from ticket %d", check.Ticket)
	}
	if check.TimedOut {
		kind += ", timed out"
	}
	p.line("  %s %s (%s)", verdict, check.Name, kind)
	if !check.Passed || p.full {
		p.quote("    | ", check.Output, 20)
	}
}
