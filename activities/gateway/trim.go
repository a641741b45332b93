package gateway

import (
	"slices"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const (
	outputRemoved = "[output removed to fit the context]"
	turnRemoved   = "[earlier work removed to fit the context]"
)

// encodeHistory adds the missing turns to the conversation, with the current trim applied.
func (s *Session) encodeHistory() error {
	for ; s.encoded < len(s.transcript.Turns); s.encoded++ {
		turn := s.transcript.Turns[s.encoded]
		if sent, kept := trimmed(turn, s.encoded, s.transcript.Trimmed()); kept {
			if err := s.conversation.Add(sent); err != nil {
				return err
			}
		}
		if turn.Took(transcript.Narrow) {
			s.conversation.Offer(describeTools(s.offered()))
		}
	}
	return nil
}

// trimOrEnd handles a full context. It trims the history if the arm allows that and anything can go, and otherwise ends the ticket.
func (s *Session) trimOrEnd() error {
	next, found := nextTrim(s.transcript.Turns, s.transcript.Trimmed())
	if !s.config.Trim || !found {
		return s.config.Journal.End(transcript.ContextLimit, 0)
	}
	if err := s.config.Journal.Trim(next); err != nil {
		return err
	}
	s.encoded = 0
	if err := s.conversation.Start(s.transcript.System, s.transcript.Prompt, s.config.Conversation); err != nil {
		return err
	}
	return s.encodeHistory()
}

// nextTrim frees half of the history before the latest turn. The step is large because each trim
// invalidates the prompt cache. The latest output is removed only when nothing else is left.
func nextTrim(turns []transcript.Turn, trim transcript.Trim) (next transcript.Trim, found bool) {
	old := len(turns) - 1
	if old < 0 {
		return trim, false
	}
	held := 0
	for i := range old {
		held += sentSize(turns, i, trim)
	}
	freed := 0
	advance := func(count *int, limit, goal int) {
		for *count < limit && freed < goal {
			before := sentSize(turns, *count, trim)
			*count++
			freed += before - sentSize(turns, *count-1, trim)
		}
	}
	advance(&trim.Outputs, old, held/2)
	advance(&trim.Turns, old, held/2)
	advance(&trim.Outputs, len(turns), 1)
	trim.After = len(turns)
	return trim, freed > 0
}

// sentSize is roughly how many bytes a turn adds to a request.
func sentSize(turns []transcript.Turn, index int, trim transcript.Trim) int {
	turn, kept := trimmed(turns[index], index, trim)
	if !kept {
		return 0
	}
	size := len(turn.Text) + len(turn.Extra) + len(turn.Answer())
	for _, call := range turn.Calls {
		size += len(call.Tool) + len(call.Arguments) + len(call.Result.Output)
	}
	return size
}

// trimmed applies a trim to a turn. Messages from rules are always kept.
func trimmed(turn transcript.Turn, index int, trim transcript.Trim) (sent transcript.Turn, kept bool) {
	switch {
	case index < trim.Turns:
		return ruleMessagesOf(turn)
	case index < trim.Outputs:
		turn.Calls = slices.Clone(turn.Calls)
		for i, call := range turn.Calls {
			if !call.Denied && len(call.Result.Output) > len(outputRemoved) {
				turn.Calls[i].Result = &transcript.Result{Output: outputRemoved, ExitCode: call.Result.ExitCode}
			}
		}
	}
	return turn, true
}

// ruleMessagesOf reduces a turn to the messages that rules added to it.
func ruleMessagesOf(turn transcript.Turn) (reduced transcript.Turn, said bool) {
	reduced.Text = turnRemoved
	for _, firing := range turn.Fired {
		switch {
		case firing.Action == transcript.Deny:
			firing.Action, firing.Message = transcript.Say, notRun+firing.Message
		case firing.Action == transcript.Narrow && firing.Message == "":
			firing.Message = protocol.ToolsLeft(firing.Tools)
		}
		reduced.Fired = append(reduced.Fired, firing)
	}
	return reduced, reduced.Answer() != ""
}
