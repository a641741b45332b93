package activities

import (
	"context"
	"errors"
	"time"

	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
)

const beatsPerTimeout = 6

// heartbeat tells Temporal that an activity is alive, and gives a context that ends
// once Temporal no longer wants it. The SDK's own heartbeat would also end it
// whenever the server is away, which would interrupt a paid request or a command.
func heartbeat(ctx context.Context) (_ context.Context, stop func()) {
	ctx, stop = context.WithCancel(ctx)
	info, server := activity.GetInfo(ctx), activity.GetClient(ctx)
	interval := info.HeartbeatTimeout / beatsPerTimeout
	go func() {
		defer stop()
		for ticks := time.Tick(interval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			beat, cancel := context.WithTimeout(ctx, info.HeartbeatTimeout/2)
			err := server.RecordActivityHeartbeat(beat, info.TaskToken)
			cancel()
			if errors.As(err, new(*serviceerror.NotFound)) || temporal.IsCanceledError(err) {
				return
			}
		}
	}()
	return ctx, stop
}
