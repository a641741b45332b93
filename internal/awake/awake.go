// Package awake is a clock that stands still while this process does: under
// Ctrl-Z or SIGSTOP, or in a paused container. Limits on an agent's time use it.
package awake

import (
	"context"
	"sync"
	"time"
)

const (
	// The clock is read at least this often, so a much longer gap means that the process did not run.
	readInterval = 100 * time.Millisecond
	longestGap   = 500 * time.Millisecond
)

// clock adds up the time for which the process was stopped, which shows as long gaps between readings.
type clock struct {
	mu       sync.Mutex
	lastRead time.Time // when it was last read
	frozen   time.Duration
}

var process clock

var keepReading = sync.OnceFunc(func() {
	go func() {
		for range time.Tick(readInterval) {
			process.now(time.Now)
		}
	}()
})

func (c *clock) now(wall func() time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := wall()
	if gap := now.Sub(c.lastRead); gap > longestGap && !c.lastRead.IsZero() {
		c.frozen += gap - readInterval
	}
	c.lastRead = now
	return now.Add(-c.frozen)
}

// Time is a reading of the clock. It has its own type so that it is never compared with the wall clock.
type Time struct{ at time.Time }

// Now reads the clock.
func Now() Time {
	keepReading()
	return Time{process.now(time.Now)}
}

// Since is how long the process has run since t.
func Since(t Time) time.Duration { return Now().at.Sub(t.at) }

// Timer calls a function once the process has run for some time.
type Timer struct {
	mu      sync.Mutex
	timer   *time.Timer
	began   Time
	wait    time.Duration
	pending bool
}

// AfterFunc is time.AfterFunc on this clock.
func AfterFunc(wait time.Duration, f func()) *Timer {
	t := &Timer{began: Now(), wait: wait, pending: true}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer = time.AfterFunc(wait, func() {
		if t.expire() {
			f()
		}
	})
	return t
}

// expire reports whether the time is up, and otherwise waits for the rest.
func (t *Timer) expire() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.pending {
		return false
	}
	if left := t.wait - Since(t.began); left > 0 {
		t.timer.Reset(left)
		return false
	}
	t.pending = false
	return true
}

// Reset starts the wait again.
func (t *Timer) Reset(wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.began, t.wait, t.pending = Now(), wait, true
	t.timer.Reset(wait)
}

// Stop reports whether it kept the function from being called.
func (t *Timer) Stop() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.timer.Stop()
	stopped := t.pending
	t.pending = false
	return stopped
}

// WithTimeout gives a context that is cancelled once the process has run for so long.
func WithTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	timer := AfterFunc(timeout, cancel)
	return ctx, func() {
		timer.Stop()
		cancel()
	}
}
