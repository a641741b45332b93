package proxy

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/gateway/wire"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// router tells the main conversation from side ones, such as a sub-agent's.
type router struct {
	mu      sync.Mutex
	main    *wire.Origin // of the main conversation's latest request
	awaited []string     // ids of the main conversation's calls that have no result yet
	summary string       // a line of the latest side reply that may be a summary of the main conversation
	turns   map[string]int
}

// sideTurn identifies a request outside the main conversation. The zero value means the main one.
type sideTurn struct {
	purpose wire.Purpose
	name    string
	turn    int // from 1
}

func (r *router) await(ids []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.awaited = ids
}

func (r *router) route(request *wire.Request) sideTurn {
	origin := request.Origin()
	r.mu.Lock()
	defer r.mu.Unlock()
	purpose := cmp.Or(origin.Purpose, r.guess(request, origin))
	if purpose == "" {
		r.main, r.summary = &origin, ""
		return sideTurn{}
	}
	if purpose == wire.Chore && r.answers(request) {
		purpose = wire.Compaction
	}
	name := string(purpose) + " " + origin.Opening
	if purpose == wire.SubAgent {
		name = string(purpose) + " " + cmp.Or(origin.Thread, origin.Opening)
	}
	if r.turns == nil {
		r.turns = map[string]int{}
	}
	r.turns[name]++
	return sideTurn{purpose: purpose, name: name, turn: r.turns[name]}
}

// guess finds the purpose of a request that the agent has not marked.
func (r *router) guess(request *wire.Request, origin wire.Origin) wire.Purpose {
	switch {
	case r.main == nil || origin.Tools && !r.main.Tools:
		return ""
	case r.main.Tools && !origin.Tools:
		return wire.Chore
	case origin.Thread != r.main.Thread:
		return wire.SubAgent
	case origin.Thread != "" || origin.Opening == r.main.Opening || r.answers(request):
		return ""
	case r.summary != "" && origin.System == r.main.System && request.Quotes(r.summary):
		return ""
	}
	return wire.SubAgent
}

// answers reports whether the request holds a result that the main conversation awaits.
func (r *router) answers(request *wire.Request) bool {
	return slices.ContainsFunc(r.awaited, func(id string) bool {
		_, found := request.Result(id)
		return found
	})
}

// noteSummary keeps a side reply's longest line. A later request that quotes it is the main conversation, compacted.
func (r *router) noteSummary(reply string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.summary = slices.MaxFunc(strings.Split(reply, "\n"), func(a, b string) int { return len(a) - len(b) })
}

// answerSide serves a side request in its own session, with no rules and the rest of the
// ticket's budget. It runs concurrently with other requests.
func (p *Proxy) answerSide(request *wire.Request, side sideTurn) response {
	if side.purpose == wire.Compaction {
		// The summary is about to replace the results of the latest calls.
		p.onMain(func() error { return p.main.takeResults(request) })
	}
	config, meter := p.config, &pausingMeter{sharedMeter: p.meter}
	meter.setPaused(true)
	defer meter.setPaused(false)
	config.Journal, config.Meter = p.config.Journal.SideJournal(side.name), meter
	config.Rules, config.Changes, config.OutsideAgent = nil, nil, false
	config.SpentBefore += p.meter.spent()
	if config.Budget.TicketTime > 0 {
		config.Budget.TicketTime = max(p.timeLeft(), 1)
	}
	if p.over() || config.Budget.TicketTurns > 0 && side.turn > config.Budget.TicketTurns {
		return response{}
	}
	session, err := p.gateway.Open(config)
	if err != nil {
		p.note(err, false)
		return response{}
	}
	reply, complaint, err := session.Relay(p.ctx, gateway.Relay{Request: request, WebTools: p.agent.AllowWebTools})
	p.note(err, false)
	journaled := config.Journal.Transcript()
	if reply != "" && side.purpose != wire.SubAgent {
		p.router.noteSummary(journaled.Turns[0].Text)
	}
	if journaled.Outcome == transcript.ContextLimit {
		complaint = "prompt is too long: context_length_exceeded"
	}
	return response{body: reply, complaint: complaint, sent: new(atomic.Bool)}
}
