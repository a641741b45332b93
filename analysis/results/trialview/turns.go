package trialview

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

func opening(all *transcript.Transcript) (n nodes) {
	switch shared := all.Shared; {
	case shared == nil:
	case shared.Ended:
		n.line(0, "All of this ticket is shared with %s.", shared.From)
	default:
		n.line(0, "Shared with %s up to the fork, %s.", shared.From, where(shared.Point))
	}
	n.quote(render.Quote{Kind: render.Prompt, Text: all.Prompt, MaxLines: 12})
	return n
}

// turns builds the range from:to. Unless full is set, consecutive idle turns become one node.
func turns(all *transcript.Transcript, from, to int, full bool) (built []render.Turn) {
	idle := idleTurns(all)
	for from < to {
		var body nodes
		count := 1
		if !full {
			count = max(1, foldable(all, idle, from, to))
		}
		if count > 1 {
			body.fold(from+1, all.Turns[from:from+count])
		} else {
			body.turn(from+1, all.Turns[from], idle[from])
		}
		turn := render.Turn{Number: from + 1, Body: body, Events: eventsAfter(all, from+count)}
		for end := from + count; from < end; from++ {
			turn.Marks = append(turn.Marks, marks(all.Turns[from], idle[from], all.Gaps)...)
		}
		built = append(built, turn)
	}
	return built
}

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

// foldable counts the idle turns at the start of a range. An event ends the count, so that folding never hides one.
func foldable(all *transcript.Transcript, idle []bool, from, to int) int {
	for i := from; i < to; i++ {
		if !idle[i] || len(all.Turns[i].Restated) > 0 {
			return i - from
		}
		if len(eventsAfter(all, i+1)) > 0 {
			return i + 1 - from
		}
	}
	return to - from
}

func (n *nodes) fold(first int, turns []transcript.Turn) {
	var calls []string
	times := map[string]int{}
	for _, turn := range turns {
		for _, text := range lists.Map(turn.Calls, describe) {
			if times[text] == 0 {
				calls = append(calls, text)
			}
			times[text]++
		}
	}
	slices.SortStableFunc(calls, func(a, b string) int { return cmp.Compare(times[b], times[a]) })
	n.heading("Turns %d to %d only repeated earlier calls, and edited nothing", first, first+len(turns)-1)
	for i, call := range calls {
		calls[i] = fmt.Sprintf("%3d x %s", times[call], strings.ReplaceAll(call, "\n", `\n`))
	}
	n.quote(render.Quote{Depth: 1, Text: strings.Join(calls, "\n"), MaxLines: 10})
}

func describe(call transcript.Call) string {
	if command := call.Command(); command != "" {
		return "$ " + command
	}
	return call.Tool + " " + call.Arguments
}

func (n *nodes) turn(number int, turn transcript.Turn, idle bool) {
	if idle {
		n.heading("Turn %d (a repeat)", number)
	} else {
		n.heading("Turn %d", number)
	}
	if len(turn.Restated) > 0 {
		n.line(1, "The agent had compacted its history, so these rules spoke again: %s", strings.Join(turn.Restated, ", "))
	}
	n.quote(render.Quote{Kind: render.Reply, Depth: 1, Text: turn.Text, MaxLines: 8})
	for _, call := range turn.Calls {
		n.quote(render.Quote{Depth: 1, Text: strings.ReplaceAll(describe(call), "\n", "\n  "), MaxLines: 8})
		if call.Fault != "" && !call.Malformed {
			n.line(2, "recovered from a format fault: %s", call.Fault)
		}
		n.callResult(call)
	}
	n.quote(render.Quote{Kind: render.Correction, Depth: 1, Text: turn.Correction, MaxLines: 4})
}

func (n *nodes) callResult(call transcript.Call) {
	if call.Result == nil {
		n.line(2, "no result")
		return
	}
	if call.Result.Unreported {
		n.line(2, "the agent reported no result, and may not have run this")
	}
	n.output(call.Result.Output, 6)
	n.quote(render.Quote{Depth: 2, Label: "edited", Text: strings.Join(call.Result.Changed, ", "), MaxLines: 2})
}

// eventsAfter gives the forks, rule firings and context trims at a turn, counted from 1.
func eventsAfter(all *transcript.Transcript, turn int) (n nodes) {
	if turn == 0 {
		return nil
	}
	event := func(kind render.HeadingKind, format string, args ...any) {
		n.add(render.Heading{Kind: kind, Text: fmt.Sprintf(format, args...)})
	}
	for _, fork := range all.Forks {
		if fork.Turn == turn {
			event(render.EventHeading, "Fork: arm %s goes its own way %s", fork.Arm, where(fork.Point))
		}
	}
	if shared := all.Shared; shared != nil && !shared.Ended && shared.Turn == turn {
		event(render.EventHeading, "Fork: this trial leaves %s %s", shared.From, where(shared.Point))
	}
	for _, firing := range all.Turns[turn-1].Fired {
		event(render.RuleHeading, "Rule %s fired: %s", firing.Rule, strings.Join(append([]string{firing.Action}, firing.Tools...), " "))
		n.quote(render.Quote{Kind: render.Prompt, Depth: 1, Text: firing.Message, MaxLines: 8})
	}
	for _, trim := range all.Trims {
		if trim.After == turn {
			lacking := fmt.Sprintf("the tool output up to turn %d", trim.Outputs)
			if trim.Turns > 0 {
				lacking += fmt.Sprintf(", and %s at the start", render.Plural(trim.Turns, "whole turn"))
			}
			event(render.EventHeading, "The context was full: requests now lack %s", lacking)
		}
	}
	return n
}

func where(point transcript.Point) string {
	if point.BeforeCall {
		return fmt.Sprintf("before a call of turn %d", point.Turn)
	}
	return fmt.Sprintf("after turn %d", point.Turn)
}

func marks(turn transcript.Turn, idle bool, gaps transcript.Gaps) (marks []render.Mark) {
	for _, call := range turn.Calls {
		switch {
		case call.Result != nil && len(call.Result.Changed) > 0, gaps.Edits && transcript.NamesTool([]string{"edit", "write"}, call.Tool):
			marks = append(marks, render.EditMark)
		case idle:
			marks = append(marks, render.RepeatMark)
		case call.Reads():
			marks = append(marks, render.ReadMark)
		default:
			marks = append(marks, render.OtherMark)
		}
	}
	return append(marks, slices.Repeat([]render.Mark{render.RuleMark}, len(turn.Fired))...)
}
