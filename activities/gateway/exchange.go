package gateway

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/awake"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

const (
	maxReplyBytes = 256 << 20 // on the wire, where each streamed token takes some 300 bytes
	maxPieceBytes = 16 << 20  // one event, a reply that is not streamed, or what a stream adds up to
	maxErrorBytes = 64 << 10
	drainTime     = 50 * time.Millisecond
)

var (
	errDeadline = errors.New("the ticket's time ran out")
	errStalled  = errors.New("the server went silent")
	errTooLong  = fmt.Errorf("it holds over %d MiB, or its stream is over %d MiB; set max_tokens", maxPieceBytes>>20, maxReplyBytes>>20)
)

// exchange makes one request, for at most limit (0 means no limit).
func (e *endpoint) exchange(ctx context.Context, limit, stall time.Duration) (reply, *failure) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if limit > 0 {
		defer awake.AfterFunc(limit, func() { cancel(errDeadline) }).Stop()
	}
	watchdog := awake.AfterFunc(stall, func() { cancel(errStalled) })
	defer watchdog.Stop()
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})

	answer, err := e.post(ctx, watchdog, stall)
	if err == nil {
		return answer, nil
	}
	if reported, ok := errors.AsType[*serverError](err); ok {
		return reply{}, e.classify(reported)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	// Time spent failing to connect is the server's outage, not the agent's slowness.
	if errors.Is(err, errDeadline) && (connected.Load() || e.inProcess()) {
		return reply{}, &failure{outcome: transcript.TimeLimit}
	}
	if errors.As(err, new(*http.MaxBytesError)) || errors.Is(err, bufio.ErrTooLong) {
		err = errTooLong
	}
	return reply{}, &failure{
		cause:     e.describe("no complete reply", err.Error()),
		transient: !errors.Is(err, errTooLong),
		mayBePaid: connected.Load(),
	}
}

func (e *endpoint) inProcess() bool {
	_, ok := e.server.transport.(inProcess)
	return ok
}

func (e *endpoint) post(ctx context.Context, watchdog *awake.Timer, stall time.Duration) (reply, error) {
	path, pieces, err := e.protocol.request()
	if err != nil {
		return reply{}, err
	}
	response, err := e.send(ctx, http.MethodPost, path, pieces)
	if err != nil {
		return reply{}, err
	}
	defer closeBody(response)
	body := http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	answer, err := e.protocol.read(bufio.NewReader(secrets.Reader(watched{body, watchdog, stall})))
	// An empty read repeats the limit's error, which the reader of events hides.
	if _, over := body.Read(nil); errors.As(over, new(*http.MaxBytesError)) || answer.size() > maxPieceBytes {
		return reply{}, errTooLong
	}
	if err == nil {
		// Reading to the end lets the connection be used again; failing to costs only that.
		watchdog.Reset(drainTime)
		_, _ = io.Copy(io.Discard, body)
	}
	return answer, err
}

// send returns a successful response; any other is a *serverError.
func (e *endpoint) send(ctx context.Context, method, path string, pieces [][]byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, e.base+path, nil)
	if err != nil {
		return nil, err
	}
	if len(pieces) > 0 {
		setBody(request, pieces)
	}
	request.Header.Set("User-Agent", "nightlab")
	if e.model.API == experiments.Anthropic {
		request.Header.Set("Anthropic-Version", anthropicVersion)
	}
	if relayed, ok := e.protocol.(*relay); ok {
		relayed.passHeaders(request.Header)
	}
	if key := e.key(); key != "" {
		e.protocol.authorize(request.Header, key)
	}
	response, err := e.server.transport.RoundTrip(request)
	if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	defer closeBody(response)
	body, err := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes))
	if err != nil {
		body = fmt.Appendf(body, " (%v)", err)
	}
	return nil, &serverError{status: response.StatusCode, header: response.Header, body: string(body)}
}

// setBody sends the pieces without copying them into one.
func setBody(request *http.Request, pieces [][]byte) {
	body := func() io.ReadCloser { return io.NopCloser(new(net.Buffers(slices.Clone(pieces)))) }
	request.Body = body()
	request.GetBody = func() (io.ReadCloser, error) { return body(), nil }
	request.Header.Set("Content-Type", "application/json")
	for _, piece := range pieces {
		request.ContentLength += int64(len(piece))
	}
}

// closeBody drops the error, since all that was wanted has been read.
func closeBody(response *http.Response) { _ = response.Body.Close() }

// watched puts off a watchdog for as long as bytes keep coming.
type watched struct {
	body     io.Reader
	watchdog *awake.Timer
	stall    time.Duration
}

func (w watched) Read(p []byte) (int, error) {
	w.watchdog.Reset(w.stall)
	return w.body.Read(p)
}
