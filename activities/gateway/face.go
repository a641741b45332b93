package gateway

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Outside describes an agent program that reaches its model over HTTP.
type Outside struct {
	Key           string                   // made up for this ticket; no other is answered
	Prompt        string                   // the ticket as the program was given it
	System        string                   // what the arm adds to the program's own system prompt
	Changes       func() ([]string, error) // the files edited since it was last asked
	AllowWebTools bool                     // those that the provider runs
}

// Face is a session as an outside agent sees it: a model server.
type Face struct {
	mu      sync.Mutex
	session *Session
	done    chan struct{}
	err     error
}

// Serve begins the ticket in an empty or rewound journal. Until Finish returns,
// the session and its journal belong to the face.
func (s *Session) Serve(_ context.Context, outside Outside) *Face {
	return &Face{session: s, done: make(chan struct{}), err: s.config.Journal.Start(outside.System, outside.Prompt)}
}

func (f *Face) ServeHTTP(w http.ResponseWriter, r *http.Request) { http.NotFound(w, r) }

// Done is closed when a limit, a rule or the model has ended the ticket, or Err has
// become set. It stays open when the agent finishes by itself.
func (f *Face) Done() <-chan struct{} { return f.done }

// Err is trouble that the agent must not be graded for, or nil.
func (f *Face) Err() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

// Finish is called once the program is gone. It journals the outcome, which is
// the one given unless the gateway has reached its own, or else returns Err.
func (f *Face) Finish(outcome transcript.Outcome) error {
	return errors.Join(f.Err(), f.session.config.Journal.End(outcome, 0))
}
