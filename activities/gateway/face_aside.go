package gateway

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/nightlab-dev/nightlab/activities/gateway/wire"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// threads tells the ticket's own conversation from those beside it.
type threads struct {
	mu      sync.Mutex
	main    *wire.Origin // of its latest request
	awaited []string     // ids of its calls that have no result yet
	summary string       // a line of the latest reply that may have been a summary of it
	turns   map[string]int
}

// side is a request's place outside the main conversation. The zero value is within it.
type side struct {
	purpose wire.Purpose
	name    string
	turn    int // from 1
}

func (t *threads) await(ids []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.awaited = ids
}

func (t *threads) place(request *wire.Request) side {
	origin := request.Origin()
	t.mu.Lock()
	defer t.mu.Unlock()
	purpose := cmp.Or(origin.Purpose, t.guess(request, origin))
	if purpose == "" {
		t.main, t.summary = &origin, ""
		return side{}
	}
	if purpose == wire.Chore && t.answers(request) {
		purpose = wire.Compaction
	}
	name := string(purpose) + " " + origin.Opening
	if purpose == wire.SubAgent {
		name = string(purpose) + " " + cmp.Or(origin.Thread, origin.Opening)
	}
	if t.turns == nil {
		t.turns = map[string]int{}
	}
	t.turns[name]++
	return side{purpose: purpose, name: name, turn: t.turns[name]}
}

// guess places a request that its agent has not marked.
func (t *threads) guess(request *wire.Request, origin wire.Origin) wire.Purpose {
	switch {
	case t.main == nil || origin.Tools && !t.main.Tools:
		return ""
	case t.main.Tools && !origin.Tools:
		return wire.Chore
	case origin.Thread != t.main.Thread:
		return wire.SubAgent
	case origin.Thread != "" || origin.Opening == t.main.Opening || t.answers(request):
		return ""
	case t.summary != "" && origin.System == t.main.System && request.Quotes(t.summary):
		return ""
	}
	return wire.SubAgent
}

// answers reports whether the request holds a result that the main conversation awaits.
func (t *threads) answers(request *wire.Request) bool {
	return slices.ContainsFunc(t.awaited, func(id string) bool {
		_, found := request.Result(id)
		return found
	})
}

// overhear keeps a reply's longest line, by which the main conversation is known if it begins anew from that reply.
func (t *threads) overhear(reply string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.summary = slices.MaxFunc(strings.Split(reply, "\n"), func(a, b string) int { return len(a) - len(b) })
}

// answerAside serves a side request in a session of its own, which has no rules
// and what is left of the ticket's budget. It waits for no other request.
func (f *Face) answerAside(request *wire.Request, side side) response {
	if side.purpose == wire.Compaction {
		// The summary is about to replace the results of the latest calls.
		f.onMain(func() error { return f.main.takeResults(request) })
	}
	config, meter := f.config, &pausingMeter{faceMeter: f.meter}
	meter.setPaused(true)
	defer meter.setPaused(false)
	config.Journal, config.Meter = f.config.Journal.Aside(side.name), meter
	config.Rules, config.Changes = nil, nil
	config.SpentBefore += f.meter.spent()
	if config.Budget.TicketTime > 0 {
		config.Budget.TicketTime = max(f.timeLeft(), 1)
	}
	if f.over() || config.Budget.TicketTurns > 0 && side.turn > config.Budget.TicketTurns {
		return response{}
	}
	session, err := f.gateway.Open(config)
	if err != nil {
		f.note(err, false)
		return response{}
	}
	if session.outcome() != "" {
		return response{}
	}
	answer, err := session.relay(f.ctx, &relay{asked: request, webTools: f.outside.AllowWebTools})
	f.note(err, false)
	if answer.body != "" && side.purpose != wire.SubAgent {
		f.threads.overhear(session.transcript.Turns[0].Text)
	}
	if session.transcript.Outcome == transcript.ContextLimit {
		return response{complaint: "prompt is too long: context_length_exceeded"}
	}
	return answer
}
