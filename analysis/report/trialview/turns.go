package trialview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// idleTurns marks the turns that only repeated earlier calls, with no edit since.
func idleTurns(all *transcript.Transcript) []bool {
	idle := make([]bool, len(all.Turns))
	for sofar := range all.Moments() {
		if last := len(sofar.Turns) - 1; sofar.Pending() == nil {
			calls, counts := len(sofar.Turns[last].Calls), sofar.Counts()
			idle[last] = calls > 0 && counts.IdleStreak >= calls && counts.CallsSinceEdit >= calls
		}
	}
	return idle
}

// foldable counts the idle turns at the start of a range, up to the first with a fork, a trim or a rule's answer.
func foldable(all *transcript.Transcript, idle []bool, from, to int) int {
	turns := all.Turns[from:to]
	for i, turn := range turns {
		if !idle[from+i] || len(turn.Restated) > 0 {
			return i
		}
		trimmed := slices.ContainsFunc(all.Trims, func(trim transcript.Trim) bool { return trim.After == from+i+1 })
		if trimmed || len(turn.Fired) > 0 || len(forksAt(all, from+i+1)) > 0 {
			return i + 1
		}
	}
	return len(turns)
}

func (p printer) fold(first int, turns []transcript.Turn) {
	var calls []string
	times := map[string]int{}
	for _, turn := range turns {
		for _, call := range turn.Calls {
			text := describe(call)
			if times[text]++; times[text] == 1 {
				calls = append(calls, text)
			}
		}
	}
	slices.SortStableFunc(calls, func(a, b string) int { return cmp.Compare(times[b], times[a]) })
	p.line("\nTurns %d to %d only repeated earlier calls, and edited nothing", first, first+len(turns)-1)
	for i, call := range calls {
		calls[i] = fmt.Sprintf("%3d x %s", times[call], strings.ReplaceAll(call, "\n", `\n`))
	}
	p.quote("  ", strings.Join(calls, "\n"), 10)
}

func describe(call transcript.Call) string {
	if command := call.Command(); command != "" {
		return "$ " + command
	}
	return call.Tool + " " + call.Arguments
}

func (p printer) turn(number int, turn transcript.Turn, idle bool) {
	if idle {
		p.line("\nTurn %d (a repeat)", number)
	} else {
		p.line("\nTurn %d", number)
	}
	if len(turn.Restated) > 0 {
		p.line("  The agent had compacted its history, so these rules spoke again: %s", strings.Join(turn.Restated, ", "))
	}
	p.quote("  : ", turn.Text, 8)
	for _, call := range turn.Calls {
		p.quote("  ", strings.ReplaceAll(describe(call), "\n", "\n  "), 8)
		if call.Fault != "" && !call.Malformed {
			p.line("    recovered from a format fault: %s", call.Fault)
		}
		p.result(call)
	}
	p.quote("  ! ", turn.Correction, 4)
}

func (p printer) result(call transcript.Call) {
	if call.Result == nil {
		p.line("    no result")
		return
	}
	if call.Result.Unreported {
		p.line("    the agent reported no result, and may not have run this")
	}
	p.quote("    | ", call.Result.Output, 6)
	p.quote("    edited ", strings.Join(call.Result.Changed, ", "), 2)
}

func (p printer) trims(all *transcript.Transcript, turn int) {
	for _, trim := range all.Trims {
		if trim.After == turn {
			p.line("\n--- The context was full: requests now lack the tool output up to turn %d, and %s at the start", trim.Outputs, view.Plural(trim.Turns, "whole turn"))
		}
	}
}

// asides gives a line to each conversation outside the ticket's own.
func (p printer) asides(asides []transcript.Aside) {
	replies, calls := map[string]int{}, map[string]int{}
	var firsts []transcript.Aside
	for _, aside := range asides {
		if replies[aside.Conversation]++; replies[aside.Conversation] == 1 {
			firsts = append(firsts, aside)
		}
		calls[aside.Conversation] += len(aside.Calls)
	}
	if len(firsts) > 0 {
		p.line("\nAsides (sub-agents, titles and summaries)")
	}
	for _, first := range firsts {
		name := first.Conversation
		p.line("  %.80q, begun after %s: %s, %s", name, view.Plural(first.After, "turn"), view.Plural(replies[name], "request"), view.Plural(calls[name], "call"))
	}
}

func (p printer) firings(turn transcript.Turn) {
	for _, firing := range turn.Fired {
		p.line("\n>>> Rule %s fired: %s", firing.Rule, strings.Join(append([]string{firing.Action}, firing.Tools...), " "))
		p.quote("  > ", firing.Message, 8)
	}
}
