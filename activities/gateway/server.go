package gateway

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"

	"github.com/nightlab-dev/nightlab/experiments"
)

const wholeServer = 1 << 40

// server is the health of one model at one address, shared by all its sessions.
type server struct {
	transport http.RoundTripper // used directly, so that no redirect carries the key elsewhere

	room *semaphore.Weighted // of the whole address; a request under a limit of n takes an nth of it

	provider atomic.Pointer[experiments.Provider] // as its list of models has shown

	mu       sync.Mutex
	backOff  backoff.ExponentialBackOff
	until    time.Time // no request is sent before this
	cause    string
	lastGood time.Time // when the newest request that got a reply was sent
}

func newServer(transport http.RoundTripper, room *semaphore.Weighted, firstWait time.Duration) *server {
	return &server{transport: transport, room: room, backOff: backoff.ExponentialBackOff{
		InitialInterval: firstWait, RandomizationFactor: 0.25, Multiplier: 2, MaxInterval: 30 * time.Second,
	}}
}

// enter waits, in order of arrival, until fewer than limit requests are in flight. A limit of 0 is none.
func (s *server) enter(ctx context.Context, limit int) (leave func(), err error) {
	if limit == 0 {
		return func() {}, nil
	}
	share := wholeServer / int64(limit)
	if err := s.room.Acquire(ctx, share); err != nil {
		return nil, err
	}
	return func() { s.room.Release(share) }, nil
}

// Seat is one place under a model's limit, where that is kept by counting trials.
type Seat struct{ taken *semaphore.Weighted }

// NewSeat gives a free seat.
func NewSeat() Seat { return Seat{taken: semaphore.NewWeighted(1)} }

// enter waits until the session may send a request.
func (s *Session) enter(ctx context.Context) (leave func(), err error) {
	seat, limit := s.config.Seat.taken, s.config.Model.Concurrency
	if seat == nil || limit == 0 {
		return s.endpoint.server.enter(ctx, limit)
	}
	if err := seat.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return func() { seat.Release(1) }, nil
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
