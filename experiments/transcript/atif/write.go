package atif

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// From gives a ticket's trajectory. Its side conversations become sub-agents.
func From(t *transcript.Transcript, used transcript.Measures, label Label, agent Agent) Trajectory {
	out := Trajectory{Version: writtenVersion, Session: label.Trial, ID: fmt.Sprintf("%s/%d", label.Trial, label.Ticket), Agent: agent}
	out.Extra.Nightlab = &ticketNote{Label: label, Outcome: t.Outcome, Seconds: used.Seconds, Gaps: t.Gaps, Trims: t.Trims}
	if t.System != "" {
		out.add(step{Source: fromSystem, Message: t.System})
	}
	out.add(step{Source: fromUser, Message: t.Prompt})
	for _, turn := range t.Turns {
		out.add(stepOf(turnNote{Turn: turn}))
		if answer := turn.Answer(); answer != "" {
			out.add(step{Source: fromUser, Message: answer})
		}
	}
	out.Totals = totals{Prompt: used.InputTokens, Completion: used.OutputTokens, Cached: used.CacheReadTokens, Cost: used.Cost, Steps: len(out.Steps)}
	conversations := lists.GroupBy(t.SideTurns, func(aside transcript.SideTurn) string { return aside.Conversation })
	for _, first := range t.SideTurns {
		sub := Trajectory{Version: writtenVersion, ID: first.Conversation, Agent: agent}
		for _, aside := range conversations[first.Conversation] {
			sub.add(stepOf(turnNote{Turn: aside.Turn, After: aside.After}))
		}
		if delete(conversations, first.Conversation); sub.Steps != nil {
			out.Subagents = append(out.Subagents, sub)
		}
	}
	return out
}

func (t *Trajectory) add(next step) {
	next.ID = len(t.Steps) + 1
	t.Steps = append(t.Steps, next)
}

// stepOf converts a turn. What ATIF has no field for stays in the note.
func stepOf(note turnNote) step {
	s := step{Source: fromAgent, Message: note.Text, Metrics: metricsOf(note.Charge)}
	s.Reasoning = cmp.Or(gjson.GetBytes(note.Extra, "reasoning_content").Str, gjson.GetBytes(note.Extra, "reasoning").Str)
	note.Text, note.Charge, note.Extra, note.Calls = "", transcript.Charge{}, nil, slices.Clone(note.Calls)
	for i := range note.Calls {
		call := &note.Calls[i]
		arguments := "{}" // ATIF takes only an object, so anything else stays in the note
		if json.Valid([]byte(call.Arguments)) && gjson.Parse(call.Arguments).IsObject() {
			if arguments = call.Arguments; !call.Malformed {
				call.Arguments = ""
			}
		}
		id := cmp.Or(call.ID, fmt.Sprint("call-", i+1))
		s.Calls = append(s.Calls, toolCall{ID: id, Function: call.Tool, Arguments: json.RawMessage(arguments)})
		if call.Extra = nil; call.Result != nil {
			s.Observation.Results = append(s.Observation.Results, result{Call: id, Content: call.Result.Output})
			call.Result = new(*call.Result)
			call.Result.Output = ""
		}
	}
	s.Extra.Nightlab = &note
	return s
}

func metricsOf(charge transcript.Charge) metrics {
	m := metrics{Cost: charge.Cost}
	if usage := charge.Usage; usage != nil {
		m.Prompt, m.Completion, m.Cached, m.Extra.CacheWrite = &usage.Input, &usage.Output, usage.CacheRead, usage.CacheWrite
	}
	return m
}
