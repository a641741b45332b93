package gateway

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Outside describes an agent program that reaches its model over HTTP.
type Outside struct {
	Key           string                   // made up for this ticket; no other is answered
	Prompt        string                   // the ticket as the program was given it
	System        string                   // what the arm adds to the program's own system prompt
	Changes       func() ([]string, error) // the files edited since it was last asked; never called twice at once
	AllowWebTools bool                     // those that the provider runs
}

// Face is a session as an outside agent sees it: a model server.
type Face struct {
	outside   Outside
	config    Config
	gateway   *Gateway
	ctx       context.Context // of model requests, which outlive an agent's connection
	cancel    context.CancelFunc
	meter     *faceMeter
	threads   threads
	keepAlive time.Duration
	exitTime  time.Duration // that the program gets after its last reply
	working   sync.RWMutex  // held for reading while a request is answered

	turn sync.Mutex // guards main, and with it the journal
	main *mainThread

	mu    sync.Mutex
	err   error
	ended bool
	done  chan struct{}
	once  sync.Once
}

// Serve begins the ticket in an empty or rewound journal. Until Finish returns,
// the session and its journal belong to the face.
func (s *Session) Serve(ctx context.Context, outside Outside) *Face {
	meter := &faceMeter{Meter: s.config.Meter, dollars: s.transcript.Spent()}
	s.config.Meter, s.config.Trim, s.outside = meter, false, true // the history is the agent's to trim
	f := &Face{
		outside: outside, config: s.config, gateway: s.gateway, meter: meter, keepAlive: 10 * time.Second, exitTime: 5 * time.Second,
		done: make(chan struct{}),
		main: &mainThread{Session: s, outside: outside, clock: &meter.clock},
	}
	f.ctx, f.cancel = context.WithCancel(ctx)
	meter.clock.set(s.transcript.Elapsed())
	f.onMain(f.main.begin)
	f.signal()
	if s.config.Budget.TicketTime > 0 {
		go f.watchTime()
	}
	return f
}

// Done is closed when a limit, a rule or the model has ended the ticket, or Err has
// become set. It stays open when the agent finishes by itself.
func (f *Face) Done() <-chan struct{} { return f.done }

// Err is trouble that the agent must not be graded for, or nil.
func (f *Face) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

// Finish is called once the program is gone. It journals that the agent
// finished, unless the gateway has reached its own outcome, or else returns Err.
func (f *Face) Finish() error {
	trouble := cmp.Or(f.Err(), f.ctx.Err())
	f.cancel()
	f.working.Lock()
	defer f.working.Unlock()
	f.turn.Lock()
	defer f.turn.Unlock()
	f.config.Journal.Collect()
	if f.main.transcript.Outcome != "" {
		return nil
	}
	if trouble != nil {
		return trouble
	}
	return f.main.finish(transcript.Finished)
}

// onMain does work on the ticket's own conversation, unless that is over.
func (f *Face) onMain(work func() error) {
	f.turn.Lock()
	defer f.turn.Unlock()
	if f.over() {
		return
	}
	f.config.Journal.Collect()
	f.note(work(), f.main.transcript.Outcome != "")
}

// note keeps the first reason to go no further.
func (f *Face) note(trouble error, ended bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	// The agent's exit cuts off its requests, which is no trouble.
	if f.err == nil && !f.ended && !errors.Is(trouble, context.Canceled) {
		f.err, f.ended = trouble, ended
	}
}

func (f *Face) over() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err != nil || f.ended || f.ctx.Err() != nil
}

// signalAfterReply lets a program that has been sent its last reply exit by itself, since it may save its work only then.
func (f *Face) signalAfterReply() {
	if f.Err() != nil || f.config.Budget.TicketTime > 0 && f.timeLeft() <= 0 {
		f.signal()
	} else if f.over() {
		time.AfterFunc(f.exitTime, f.signal)
	}
}

// signal closes Done if there is a reason to go no further.
func (f *Face) signal() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err != nil || f.ended {
		f.once.Do(func() { close(f.done) })
	}
}

// watchTime ends the ticket when time runs out between requests, as in a command that hangs.
func (f *Face) watchTime() {
	const shortestWait = 20 * time.Millisecond // the clock may be standing just short of the limit
	for !f.over() {
		select {
		case <-f.ctx.Done():
		case <-time.After(max(f.timeLeft(), shortestWait)):
			f.onMain(f.endIfLate)
		}
	}
	f.signal()
}

func (f *Face) endIfLate() error {
	if f.timeLeft() > 0 {
		return nil
	}
	return f.main.finish(transcript.TimeLimit)
}

func (f *Face) timeLeft() time.Duration { return f.config.Budget.TicketTime - f.meter.clock.read() }
