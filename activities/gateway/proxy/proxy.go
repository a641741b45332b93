// Package proxy is the model server that an outside agent talks to. It sorts the agent's
// requests into conversations, and passes each one through a gateway session.
package proxy

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Agent describes an agent program that reaches its model over HTTP.
type Agent struct {
	Key           string                   // generated for this ticket; requests with any other key are refused
	Prompt        string                   // the ticket as the program was given it
	System        string                   // what the arm adds to the program's own system prompt
	Changes       func() ([]string, error) // lists the files edited since the last call; never called concurrently
	AllowWebTools bool                     // keep the tools that the provider runs
}

// Proxy serves one ticket to an outside agent.
type Proxy struct {
	agent     Agent
	config    gateway.Config
	gateway   *gateway.Gateway
	ctx       context.Context // for model requests, which outlive the agent's connection
	cancel    context.CancelFunc
	meter     *sharedMeter
	router    router
	keepAlive time.Duration
	exitTime  time.Duration // how long the program may take to exit after its last reply
	working   sync.RWMutex  // held for reading while a request is answered

	turn sync.Mutex // guards main, and with it the journal
	main *conversation

	mu    sync.Mutex
	err   error
	ended bool
	done  chan struct{}
	once  sync.Once
}

// Start begins the ticket in an empty or rewound journal, which belongs to the proxy until Finish returns.
func Start(ctx context.Context, models *gateway.Gateway, config gateway.Config, agent Agent) (*Proxy, error) {
	sofar := config.Journal.Transcript()
	meter := &sharedMeter{Meter: config.Meter, dollars: sofar.Spent()}
	config.Meter, config.Trim, config.OutsideAgent = meter, false, true // the agent trims its own history
	session, err := models.Open(config)
	if err != nil {
		return nil, err
	}
	p := &Proxy{
		agent: agent, config: config, gateway: models, meter: meter, keepAlive: 10 * time.Second, exitTime: 5 * time.Second,
		done: make(chan struct{}),
		main: &conversation{Session: session, config: config, transcript: sofar, agent: agent, clock: &meter.clock},
	}
	p.ctx, p.cancel = context.WithCancel(ctx)
	meter.clock.set(sofar.Elapsed())
	p.onMain(p.main.begin)
	p.signal()
	if config.Budget.TicketTime > 0 {
		go p.watchTime()
	}
	return p, nil
}

// Done is closed when a limit, a rule or the model has ended the ticket, or Err has
// become set. It stays open when the agent finishes by itself.
func (p *Proxy) Done() <-chan struct{} { return p.done }

// Err is nil, or an infrastructure error for which the agent must not be graded.
func (p *Proxy) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

// Finish is called once the program has exited. It returns Err, or else journals that the
// agent finished, unless the ticket already has an outcome.
func (p *Proxy) Finish() error {
	err := cmp.Or(p.Err(), p.ctx.Err())
	p.cancel()
	p.working.Lock()
	defer p.working.Unlock()
	p.turn.Lock()
	defer p.turn.Unlock()
	p.config.Journal.Collect()
	if p.main.transcript.Outcome != "" {
		return nil
	}
	if err != nil {
		return err
	}
	return p.main.finish(transcript.Finished)
}

// onMain runs work under the main conversation's lock, unless the ticket is over.
func (p *Proxy) onMain(work func() error) {
	p.turn.Lock()
	defer p.turn.Unlock()
	if p.over() {
		return
	}
	p.config.Journal.Collect()
	p.note(work(), p.main.transcript.Outcome != "")
}

// note records the first reason to stop.
func (p *Proxy) note(err error, ended bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// The agent's exit cancels its requests, which is not an error.
	if p.err == nil && !p.ended && !errors.Is(err, context.Canceled) {
		p.err, p.ended = err, ended
	}
}

func (p *Proxy) over() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err != nil || p.ended || p.ctx.Err() != nil
}

// signalAfterReply lets a program that has been sent its last reply exit by itself, since it may save its work only then.
func (p *Proxy) signalAfterReply() {
	if p.Err() != nil || p.config.Budget.TicketTime > 0 && p.timeLeft() <= 0 {
		p.signal()
	} else if p.over() {
		time.AfterFunc(p.exitTime, p.signal)
	}
}

// signal closes Done if there is a reason to stop.
func (p *Proxy) signal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err != nil || p.ended {
		p.once.Do(func() { close(p.done) })
	}
}

// watchTime ends the ticket when time runs out between requests, as in a command that hangs.
func (p *Proxy) watchTime() {
	const shortestWait = 20 * time.Millisecond // the clock may be paused just short of the limit
	for !p.over() {
		select {
		case <-p.ctx.Done():
		case <-time.After(max(p.timeLeft(), shortestWait)):
			p.onMain(p.endIfLate)
		}
	}
	p.signal()
}

func (p *Proxy) endIfLate() error {
	if p.timeLeft() > 0 {
		return nil
	}
	return p.main.finish(transcript.TimeLimit)
}

func (p *Proxy) timeLeft() time.Duration { return p.config.Budget.TicketTime - p.meter.clock.read() }
