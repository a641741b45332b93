package gateway

import (
	"context"
	"errors"
	"io"
	"regexp"
	"time"

	"github.com/nightlab-dev/nightlab/internal/awake"
)

var (
	errDeadline = errors.New("the ticket's time ran out")
	errStalled  = errors.New("the server went silent")
)

// watchdog ends a request whose server stalls, or whose reply outlasts the ticket.
// Until a reply begins, a slow model cannot be told from an outage, so the ticket's time cannot end it.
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
	if w.silence.Stop(); w.deadline != nil {
		w.deadline.Stop()
	}
}

// Keep-alives are short, and come on their own.
const maxKeepAliveBytes = 512

var keepAlives = regexp.MustCompile(`^(\s|:.*|event: ?(ping|keepalive)|data: ?\{\s*"type":\s*"(ping|keepalive)".*)*$`)

// watched tells a watchdog of all that comes, other than keep-alives.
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
