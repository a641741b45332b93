// Package gateway carries all model traffic. It alone holds keys, and it
// journals replies, counts spend, enforces limits and waits out outages.
package gateway

import (
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
)

// Gateway serves all the sessions of a worker. It is safe for concurrent use.
type Gateway struct {
	log       *zap.Logger
	transport http.RoundTripper
	firstWait time.Duration // the shortest back-off
	stall     time.Duration // how long a server may stay silent; reading a long prompt on a CPU takes minutes

	mu      sync.Mutex
	servers map[serverKey]*server
	rooms   map[string]*semaphore.Weighted // by address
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
		rooms:     map[string]*semaphore.Weighted{},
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
		if g.rooms[name.address] == nil {
			g.rooms[name.address] = semaphore.NewWeighted(wholeServer)
		}
		g.servers[name] = newServer(transport, g.rooms[name.address], g.firstWait)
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
