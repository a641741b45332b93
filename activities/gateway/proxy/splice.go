package proxy

import (
	"errors"
	"slices"

	"github.com/nightlab-dev/nightlab/activities/gateway/wire"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// splice is a part of the conversation that the model has seen and the agent has not.
type splice struct {
	at    wire.Anchor
	items []string
	said  []transcript.Firing // the messages in it that must outlive a compaction
}

// splices puts those parts back into each request, always at the same place,
// so that the model's history only grows and its prompt cache holds.
type splices struct {
	list     []splice
	turns    int      // how many turns have been added
	latest   []string // the items added for the last of those turns
	restated []string // rules whose messages were moved since the model last replied

	request   *wire.Request
	positions map[wire.Anchor]int
	end       wire.Anchor
}

// follow moves on to a new request. If the agent has dropped a splice's anchor from its
// history, the latest message of each rule in that splice moves to the end.
func (s *splices) follow(request *wire.Request) {
	s.request = request
	s.positions, s.end = request.Anchors()
	var lost transcript.Turn
	s.list = slices.DeleteFunc(s.list, func(old splice) bool {
		_, kept := s.positions[old.at]
		for _, firing := range old.said {
			lost.Fired = slices.DeleteFunc(lost.Fired, func(earlier transcript.Firing) bool { return earlier.Rule == firing.Rule })
			if !kept {
				lost.Fired = append(lost.Fired, firing)
			}
		}
		return !kept
	})
	for _, firing := range lost.Fired {
		s.restated = append(s.restated, firing.Rule)
	}
	if len(lost.Fired) > 0 {
		s.list = append(s.list, splice{at: s.end, items: []string{request.Protocol.UserMessage(lost.Answer())}, said: lost.Fired})
	}
}

// add splices in what rules said after the last turn, and the turn itself if the agent never saw it.
func (s *splices) add(turns []transcript.Turn, hidden bool, model experiments.Model) (err error) {
	if len(turns) == s.turns {
		return nil
	}
	turn := turns[len(turns)-1]
	s.turns, s.latest = len(turns), nil
	if hidden {
		if s.latest, err = encodeTurn(s.request, model, turn); err != nil {
			return err
		}
	}
	if turn.Answer() != "" {
		s.latest = append(s.latest, s.request.Protocol.UserMessage(turn.Answer()))
	}
	if len(s.latest) == 0 {
		return nil
	}
	said := slices.DeleteFunc(slices.Clone(turn.Fired), func(f transcript.Firing) bool { return f.Action == transcript.Deny || f.Message == "" })
	s.list = append(s.list, splice{at: s.end, items: s.latest, said: said})
	return nil
}

func (s *splices) insertions() map[int][]string {
	items := map[int][]string{}
	for _, one := range s.list {
		items[s.positions[one.at]] = append(items[s.positions[one.at]], one.items...)
	}
	return items
}

// encodeTurn returns a reply and its results as the built-in agent would send them, reasoning and all.
func encodeTurn(request *wire.Request, model experiments.Model, turn transcript.Turn) ([]string, error) {
	turn.Fired, turn.Calls = nil, slices.Clone(turn.Calls)
	for i, call := range turn.Calls {
		turn.Calls[i].Malformed = !rawjson.IsObject(call.Arguments)
	}
	builtin := request.Protocol.NewConversation(model)
	if err := errors.Join(builtin.Start("", "prompt", ""), builtin.Add(turn)); err != nil {
		return nil, err
	}
	encoded, err := wire.Next(request.Protocol, builtin)
	if err != nil {
		return nil, err
	}
	return request.Adopt(encoded), nil
}
