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

	"github.com/nightlab-dev/nightlab/activities/gateway/providers"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

const (
	maxReplyBytes = 256 << 20 // on the wire, where each streamed token takes some 300 bytes
	maxPieceBytes = 16 << 20  // one event, a reply that is not streamed, or what a stream adds up to
	maxErrorBytes = 64 << 10
	drainTime     = 50 * time.Millisecond
)

var errTooLong = fmt.Errorf("it holds over %d MiB, or its stream is over %d MiB; set max_tokens", maxPieceBytes>>20, maxReplyBytes>>20)

// exchange makes one request, for at most limit (0 means no limit).
func (e *endpoint) exchange(ctx context.Context, limit, stall time.Duration) (reply, *failure) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := newWatchdog(cancel, limit, stall)
	defer watchdog.stop()
	if e.inProcess() {
		watchdog.replying() // a script has no outages
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})

	answer, err := e.post(ctx, watchdog)
	if err == nil {
		return answer, nil
	}
	if reported, ok := errors.AsType[*serverError](err); ok {
		return reply{}, e.classify(reported)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if errors.Is(err, errDeadline) {
		return reply{}, &failure{outcome: transcript.TimeLimit}
	}
	if errors.As(err, new(*http.MaxBytesError)) || errors.Is(err, bufio.ErrTooLong) {
		err = errTooLong
	}
	failed := &failure{cause: e.describe("no complete reply", err.Error()), transient: !errors.Is(err, errTooLong), mayBePaid: connected.Load()}
	if unusable, ok := errors.AsType[*unusableReply](err); ok {
		failed.charge = unusable.charge
		if unusable.ending == providers.NoContext {
			failed.outcome = transcript.ContextLimit
		}
	}
	return reply{}, failed
}

func (e *endpoint) inProcess() bool {
	_, ok := e.server.transport.(inProcess)
	return ok
}

func (e *endpoint) post(ctx context.Context, watchdog *watchdog) (reply, error) {
	path, pieces, err := e.protocol.request()
	if err == nil && e.dropsBoundThinking {
		pieces[0], err = droppingBoundThinking(pieces[0])
	}
	if err != nil {
		return reply{}, err
	}
	response, err := e.send(ctx, http.MethodPost, path, pieces)
	if err != nil {
		return reply{}, err
	}
	defer closeBody(response)
	body := http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	answer, err := e.protocol.read(bufio.NewReader(secrets.Reader(watched{body, watchdog})))
	// An empty read repeats the limit's error, which the reader of events hides.
	if _, over := body.Read(nil); errors.As(over, new(*http.MaxBytesError)) || answer.size() > maxPieceBytes {
		return reply{}, errTooLong
	}
	if err == nil {
		// Reading to the end lets the connection be used again; failing to costs only that.
		watchdog.silence.Reset(drainTime)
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
	if e.dropsBoundThinking {
		addBindingBeta(request.Header)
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
