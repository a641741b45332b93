package trialview

import (
	"fmt"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

func where(point transcript.Point) string {
	if point.BeforeCall {
		return fmt.Sprintf("before a call of turn %d", point.Turn)
	}
	return fmt.Sprintf("after turn %d", point.Turn)
}

// fork says what a trial shares with another.
func (p printer) fork(t Trial) {
	fork := t.Result.Fork
	switch {
	case fork == nil:
		return
	case !fork.Ended:
		p.fact("Forked", "from %s, %s of ticket %d", fork.From, where(fork.Point), fork.Ticket)
	case fork.Ticket < len(t.Tickets):
		p.fact("Forked", "from %s, at the start of ticket %d", fork.From, fork.Ticket+1)
	default:
		p.fact("Forked", "nowhere: the run of %s serves this trial whole", fork.From)
	}
	if fork.Cost != nil {
		p.fact("Shared", "%s of the cost, which was not spent again", view.Dollars(fork.Cost))
	}
}

// sharing opens a ticket that begins as a copy.
func (p printer) sharing(shared *transcript.Shared) {
	switch {
	case shared == nil:
	case shared.Ended:
		p.line("All of this ticket is shared with %s.", shared.From)
	default:
		p.line("Shared with %s up to the fork, %s.", shared.From, where(shared.Point))
	}
}

// forksAt gives a line for each fork at a turn.
func forksAt(all *transcript.Transcript, turn int) []string {
	here := lists.Filter(all.Forks, func(fork transcript.Fork) bool { return fork.Turn == turn })
	lines := lists.Map(here, func(fork transcript.Fork) string {
		return fmt.Sprintf("--- Fork: arm %s goes its own way %s", fork.Arm, where(fork.Point))
	})
	if shared := all.Shared; shared != nil && !shared.Ended && shared.Turn == turn {
		lines = append(lines, fmt.Sprintf("--- Fork: this trial leaves %s %s", shared.From, where(shared.Point)))
	}
	return lines
}

// afterTurn prints the forks at a turn, counted from 1, and what rules did there.
func (p printer) afterTurn(all *transcript.Transcript, turn int) {
	for _, line := range forksAt(all, turn) {
		p.line("\n%s", line)
	}
	p.firings(all.Turns[turn-1])
	p.trims(all, turn)
}
