// Package gateway carries all model traffic. It alone holds keys, and it
// journals replies, counts spend, enforces limits and waits out outages.
package gateway

import (
	"context"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/nightlab-dev/nightlab/experiments"
)

// Gateway serves all the sessions of a worker. It is safe for concurrent use.
type Gateway struct {
	log       *zap.Logger
	transport http.RoundTripper
	firstWait time.Duration // the shortest back-off
	stall     time.Duration // how long a server may stay silent; reading a long prompt on a CPU takes minutes

	mu       sync.Mutex
	servers  map[serverKey]*server
	inFlight map[string]*semaphore.Weighted // by address
}

// serverKey keeps health apart for each model, since one can be down while another at its address answers.
type serverKey struct {
	address string // a URL, or the text of a script
	model   string
}

// New returns a gateway that reads keys from the environment.
func New(log *zap.Logger) *Gateway {
	return &Gateway{
		log: log,
		transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			ForceAttemptHTTP2:   true,
			MaxIdleConnsPerHost: 64,
			IdleConnTimeout:     90 * time.Second,
			TLSHandshakeTimeout: 30 * time.Second,
		},
		firstWait: 250 * time.Millisecond,
		stall:     10 * time.Minute,
		servers:   map[serverKey]*server{},
		inFlight:  map[string]*semaphore.Weighted{},
	}
}

func (g *Gateway) server(name serverKey, connect func() (http.RoundTripper, error)) (*server, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.servers[name] == nil {
		transport, err := connect()
		if err != nil {
			return nil, fatalf("%v", err)
		}
		if g.inFlight[name.address] == nil {
			g.inFlight[name.address] = semaphore.NewWeighted(wholeServer)
		}
		g.servers[name] = newServer(transport, g.inFlight[name.address], g.firstWait)
	}
	return g.servers[name], nil
}

// inProcess answers requests from a handler, with no socket.
type inProcess struct{ handler http.Handler }

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	p.handler.ServeHTTP(recorder, request)
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	return recorder.Result(), nil
}

// wholeServer is the size of a server's semaphore. It is large, so that any limit divides it almost evenly.
const wholeServer = 1 << 40

// server is the health of one model at one address, shared by all its sessions.
type server struct {
	transport http.RoundTripper // used directly, so that no redirect carries the key elsewhere

	inFlight *semaphore.Weighted // shared by all models at the address; under a limit of n, a request takes 1/n of it

	provider atomic.Pointer[experiments.Provider] // as recognized from its list of models

	mu       sync.Mutex
	backOff  backoff.ExponentialBackOff
	until    time.Time // no request is sent before this
	cause    string
	lastGood time.Time // when the newest request that got a reply was sent
}

func newServer(transport http.RoundTripper, inFlight *semaphore.Weighted, firstWait time.Duration) *server {
	return &server{transport: transport, inFlight: inFlight, backOff: backoff.ExponentialBackOff{
		InitialInterval: firstWait, RandomizationFactor: 0.25, Multiplier: 2, MaxInterval: 30 * time.Second,
	}}
}

// acquire waits, in order of arrival, until fewer than limit requests are in flight. A limit of 0 is none.
func (s *server) acquire(ctx context.Context, limit int) (release func(), err error) {
	if limit == 0 {
		return func() {}, nil
	}
	share := wholeServer / int64(limit)
	if err := s.inFlight.Acquire(ctx, share); err != nil {
		return nil, err
	}
	return func() { s.inFlight.Release(share) }, nil
}

// RequestLock lets one request of a trial through at a time. It enforces a model's concurrency where that is counted in trials.
type RequestLock struct{ taken *semaphore.Weighted }

// NewRequestLock returns one that is not held.
func NewRequestLock() RequestLock { return RequestLock{taken: semaphore.NewWeighted(1)} }

// acquire waits until the session may send a request.
func (s *Session) acquire(ctx context.Context) (release func(), err error) {
	seat, limit := s.config.RequestLock.taken, s.config.Model.Concurrency
	if seat == nil || limit == 0 {
		return s.endpoint.server.acquire(ctx, limit)
	}
	if err := seat.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return func() { seat.Release(1) }, nil
}

// pause stops all sessions from sending for a while. Several failures during one pause lengthen the next only once.
func (s *server) pause(cause string, atLeast time.Duration) {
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

func (s *server) pausedUntil() (until time.Time, cause string) {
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
