package gateway

import (
	"net/http"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// server is the health of one model server, shared by all its sessions.
type server struct {
	transport http.RoundTripper // used directly, so that no redirect carries the key elsewhere

	mu       sync.Mutex
	backOff  backoff.ExponentialBackOff
	until    time.Time // no request is sent before this
	cause    string
	lastGood time.Time // when the newest request that got a reply was sent
}

func newServer(transport http.RoundTripper, firstWait time.Duration) *server {
	return &server{transport: transport, backOff: backoff.ExponentialBackOff{
		InitialInterval: firstWait, RandomizationFactor: 0.25, Multiplier: 2, MaxInterval: 30 * time.Second,
	}}
}

// hold keeps every session away for a while. Failures during one hold lengthen the next only once.
func (s *server) hold(cause string, atLeast time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if !now.Before(s.until) {
		atLeast = max(atLeast, s.backOff.NextBackOff())
	}
	if until := now.Add(atLeast); until.After(s.until) {
		s.until, s.cause = until, cause
	}
}

func (s *server) heldUntil() (until time.Time, cause string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.until, s.cause
}

func (s *server) answered(sent time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.backOff.Reset()
	if sent.After(s.lastGood) {
		s.lastGood = sent
	}
}

// answeredSince reports whether a request sent after moment got a reply.
func (s *server) answeredSince(moment time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lastGood.After(moment)
}
