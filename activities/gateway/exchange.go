package gateway

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/providers"
	"github.com/nightlab-dev/nightlab/activities/gateway/wire"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

const (
	maxReplyBytes = 256 << 20 // on the wire, where each streamed token takes some 300 bytes
	maxErrorBytes = 64 << 10
	drainTime     = 50 * time.Millisecond
)

var errTooLong = fmt.Errorf("it holds over %d MiB, or its stream is over %d MiB; set max_tokens", protocol.MaxPieceBytes>>20, maxReplyBytes>>20)

// exchange makes one request, for at most limit (0 means no limit). With an edit, it sends an edited copy, whose reply no agent sees.
func (e *endpoint) exchange(ctx context.Context, limit, stall time.Duration, edit func(*protocol.Outgoing)) (protocol.Reply, *failure) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := newWatchdog(cancel, limit, stall)
	defer watchdog.stop()
	if e.inProcess() {
		watchdog.replying() // a script has no outages
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})

	answer, err := e.post(ctx, watchdog, edit)
	if err == nil {
		return answer, nil
	}
	if reported, ok := errors.AsType[*protocol.ServerError](err); ok {
		return protocol.Reply{}, e.classify(reported)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if errors.Is(err, errDeadline) {
		return protocol.Reply{}, &failure{outcome: transcript.TimeLimit}
	}
	if errors.As(err, new(*http.MaxBytesError)) || errors.Is(err, bufio.ErrTooLong) {
		err = errTooLong
	}
	failed := &failure{cause: e.describe("no complete reply", err.Error()), transient: !errors.Is(err, errTooLong), mayBePaid: connected.Load()}
	failed.endedEarly = errors.Is(err, protocol.ErrEndedEarly)
	if unusable, ok := errors.AsType[*protocol.UnusableReply](err); ok {
		failed.charge = unusable.Charge
		if unusable.Ending == providers.NoContext {
			failed.outcome = transcript.ContextLimit
		}
	}
	return protocol.Reply{}, failed
}

func (e *endpoint) post(ctx context.Context, watchdog *watchdog, edit func(*protocol.Outgoing)) (protocol.Reply, error) {
	header, pieces, err := e.request(edit)
	if err != nil {
		return protocol.Reply{}, err
	}
	response, err := e.send(ctx, http.MethodPost, e.protocol.Path(), header, pieces)
	if err != nil {
		return protocol.Reply{}, err
	}
	defer closeBody(response)
	body := http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	masked := secrets.Reader(watched{body, watchdog})
	if edit == nil {
		e.sentBytes = sizeOf(pieces)
		if relayed, ok := e.source.(*relay); ok {
			relayed.heard.Reset()
			masked = io.TeeReader(masked, &relayed.heard)
		}
	}
	answer, err := e.protocol.ReadReply(bufio.NewReader(masked))
	// An empty read repeats the limit's error, which the reader of events hides.
	if _, over := body.Read(nil); errors.As(over, new(*http.MaxBytesError)) || answer.Size() > protocol.MaxPieceBytes {
		return protocol.Reply{}, errTooLong
	}
	if err == nil {
		// Reading to the end lets the connection be used again; failing to costs only that.
		watchdog.silence.Reset(drainTime)
		_, _ = io.Copy(io.Discard, body)
	}
	return answer, err
}

// request gives the headers and body of the next request. It is taken apart only if it must change.
func (e *endpoint) request(edit func(*protocol.Outgoing)) (http.Header, [][]byte, error) {
	header := http.Header{}
	if relayed, ok := e.source.(*relay); ok {
		relayed.passHeaders(header)
	}
	if edit == nil && e.boundThrough == 0 {
		body, err := e.source.Body()
		return header, body, err
	}
	request, err := readRequest(e.protocol, e.source)
	if err != nil {
		return nil, nil, err
	}
	edited := request.Outgoing()
	edited.Header = header
	if e.boundThrough = min(e.boundThrough, len(edited.History)); e.boundThrough > 0 { // a trim shortens the history
		e.protocol.DropBoundThinking(edited, e.boundThrough)
	}
	if edit != nil {
		edit(edited)
	}
	return header, edited.Body(e.protocol), nil
}

func readRequest(p protocol.Protocol, source protocol.Source) (*wire.Request, error) {
	pieces, err := source.Body()
	if err != nil {
		return nil, err
	}
	return wire.Read(p, string(slices.Concat(pieces...)))
}

// adapt reports whether it has changed the request to meet the complaint that a server made of it.
func (e *endpoint) adapt(failed *failure) bool {
	if failed.boundThinking {
		if request, err := readRequest(e.protocol, e.source); err == nil && len(request.Items) > e.boundThrough {
			e.boundThrough = len(request.Items)
			return true
		}
	}
	return failed.fix == "" && failed.outcome == "" && !failed.transient && e.source.Adapt(failed.cause)
}
