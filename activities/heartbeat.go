package activities

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

const (
	// A ticket learns of a pause from the reply to its next heartbeat.
	longestBeat     = time.Second
	beatsPerTimeout = 6
)

// progress is how far a ticket has got. Heartbeats carry it to `status`.
type progress struct {
	mu  sync.Mutex
	now notebook.Underway
}

func (p *progress) change(edit func(*notebook.Underway)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit(&p.now)
}

func (p *progress) read() notebook.Underway {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.now
}

// heartbeat tells Temporal that an activity is alive, and gives a context that ends
// once Temporal no longer wants it. The SDK's own context would also end on a
// request to cancel, or whenever the server is away, which would interrupt a paid request or a command.
func heartbeat(ctx context.Context, progress *progress) (_ context.Context, stop func()) {
	ctx, stop = context.WithCancel(context.WithoutCancel(ctx))
	info, server := activity.GetInfo(ctx), activity.GetClient(ctx)
	beat := func() error {
		ctx, cancel := context.WithTimeout(ctx, info.HeartbeatTimeout/2)
		defer cancel()
		return server.RecordActivityHeartbeat(ctx, info.TaskToken, progress.read())
	}
	go func() {
		defer stop()
		for ticks := time.Tick(min(longestBeat, info.HeartbeatTimeout/beatsPerTimeout)); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			err := beat()
			if temporal.IsCanceledError(err) && !progress.read().Suspending {
				progress.change(func(now *notebook.Underway) { now.Suspending = true })
				err = beat() // `pause` waits to hear of it
			}
			if errors.As(err, new(*serviceerror.NotFound)) {
				return
			}
		}
	}()
	return ctx, stop
}
