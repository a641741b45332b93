package gateway

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/providers"
	"github.com/nightlab-dev/nightlab/activities/gateway/wire"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/awake"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

const (
	maxReplyBytes = 256 << 20 // on the wire, where each streamed token takes some 300 bytes
	maxErrorBytes = 64 << 10
	drainTime     = 50 * time.Millisecond
)

var errTooLong = fmt.Errorf("it holds over %d MiB, or its stream is over %d MiB; set max_tokens", protocol.MaxPieceBytes>>20, maxReplyBytes>>20)

// exchange makes one request, for at most limit (0 means no limit). If edit is set, it sends
// an edited copy as a diagnostic, whose reply the agent never sees.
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
			relayed.received.Reset()
			masked = io.TeeReader(masked, &relayed.received)
		}
	}
	answer, err := e.protocol.ReadReply(bufio.NewReader(masked))
	// The event reader hides the size limit's error, but an empty read returns it again.
	if _, over := body.Read(nil); errors.As(over, new(*http.MaxBytesError)) || answer.Size() > protocol.MaxPieceBytes {
		return protocol.Reply{}, errTooLong
	}
	if err == nil {
		// Draining the body lets the connection be reused. A failure here costs only the connection.
		watchdog.silence.Reset(drainTime)
		_, _ = io.Copy(io.Discard, body)
	}
	return answer, err
}

// request returns the headers and body of the next request. The body is parsed only if it must be edited.
func (e *endpoint) request(edit func(*protocol.Outgoing)) (http.Header, [][]byte, error) {
	header := http.Header{}
	if relayed, ok := e.source.(*relay); ok {
		relayed.passHeaders(header)
	}
	if edit == nil && e.boundThrough == 0 {
		body, err := e.source.Body()
		return header, body, err
	}
	request, err := wire.Next(e.protocol, e.source)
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

// adapt changes the request to avoid what the server complained of, and reports whether it could.
func (e *endpoint) adapt(failed *failure) bool {
	if failed.boundThinking {
		if request, err := wire.Next(e.protocol, e.source); err == nil && len(request.Items) > e.boundThrough {
			e.boundThrough = len(request.Items)
			return true
		}
	}
	return failed.fix == "" && failed.outcome == "" && !failed.transient && e.source.Adapt(failed.cause)
}

var (
	errDeadline = errors.New("the ticket's time ran out")
	errStalled  = errors.New("the server went silent")
)

// watchdog cancels a request whose server stalls, or whose reply outlasts the ticket's time. That time limit
// applies only once the reply begins, because until then a slow model looks the same as an outage.
type watchdog struct {
	cancel       context.CancelCauseFunc
	began        awake.Time
	limit, stall time.Duration // a limit of 0 is none
	silence      *awake.Timer
	deadline     *awake.Timer // nil until the reply begins
}

func newWatchdog(cancel context.CancelCauseFunc, limit, stall time.Duration) *watchdog {
	return &watchdog{cancel: cancel, began: awake.Now(), limit: limit, stall: stall, silence: awake.AfterFunc(stall, func() { cancel(errStalled) })}
}

func (w *watchdog) replying() {
	w.silence.Reset(w.stall)
	if w.deadline == nil && w.limit > 0 {
		w.deadline = awake.AfterFunc(w.limit-awake.Since(w.began), func() { w.cancel(errDeadline) })
	}
}

func (w *watchdog) stop() {
	w.silence.Stop()
	if w.deadline != nil {
		w.deadline.Stop()
	}
}

// Keep-alives are short, and arrive in reads of their own.
const maxKeepAliveBytes = 512

var keepAlives = regexp.MustCompile(`^(\s|:.*|event: ?(ping|keepalive)|data: ?\{\s*"type":\s*"(ping|keepalive)".*)*$`)

// watched resets a watchdog on every read that is not a keep-alive.
type watched struct {
	body     io.Reader
	watchdog *watchdog
}

func (w watched) Read(p []byte) (int, error) {
	n, err := w.body.Read(p)
	if n > maxKeepAliveBytes || !keepAlives.Match(p[:n]) {
		w.watchdog.replying()
	}
	return n, err
}
