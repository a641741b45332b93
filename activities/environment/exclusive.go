package environment

import "context"

// heldKey marks the context of work that already holds Host.Exclusive.
type heldKey struct{}

// Share keeps exclusive checks from running until release is called. Work under the returned context may call
// Share again: it does not lock twice, which would deadlock as soon as an exclusive check was waiting.
//
// Call Share before waiting for another goroutine's commands, as in a singleflight. Otherwise that goroutine
// could queue behind an exclusive check that is itself waiting for the caller.
func (h *Host) Share(ctx context.Context) (_ context.Context, release func()) {
	if ctx.Value(heldKey{}) != nil {
		return ctx, func() {}
	}
	h.Exclusive.RLock()
	return context.WithValue(ctx, heldKey{}, true), h.Exclusive.RUnlock
}

// Exclude waits until nothing else runs commands on the worker, and keeps it so until release is called.
// Only work under the returned context can run meanwhile. The caller must not be inside Share.
func (h *Host) Exclude(ctx context.Context) (_ context.Context, release func()) {
	h.Exclusive.Lock()
	return context.WithValue(ctx, heldKey{}, true), h.Exclusive.Unlock
}

// GiveWay lets a waiting exclusive check run, with this environment's processes
// paused meanwhile. The caller holds Host.Exclusive for reading.
func (e *Environment) GiveWay() error {
	lock := e.host.Exclusive
	if lock.TryRLock() {
		lock.RUnlock()
		return nil
	}
	return e.box.WhilePaused(func() error {
		lock.RUnlock()
		lock.RLock()
		return nil
	})
}
