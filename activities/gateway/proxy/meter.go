package proxy

import (
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/internal/awake"
)

// stopwatch measures an outside agent's time, without its waits for the model's server.
type stopwatch struct {
	mu      sync.Mutex
	counted time.Duration
	since   awake.Time
	pauses  int
}

func (w *stopwatch) read() time.Duration { return w.pause(0) }

// pause adds change to the number of pauses in force, and returns the time counted. The watch runs while that number is 0.
func (w *stopwatch) pause(change int) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pauses == 0 {
		w.counted += awake.Since(w.since)
	}
	w.since, w.pauses = awake.Now(), w.pauses+change
	return w.counted
}

func (w *stopwatch) set(elapsed time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.counted, w.since = elapsed, awake.Now()
}

// sharedMeter lets the conversations of one ticket use its meter concurrently, and totals their spend.
type sharedMeter struct {
	gateway.Meter
	clock stopwatch

	mu      sync.Mutex
	dollars float64
}

func (m *sharedMeter) Admit() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.Meter.Admit()
}

func (m *sharedMeter) Spend(dollars float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dollars += dollars
	m.Meter.Spend(dollars)
}

func (m *sharedMeter) Waiting(cause string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.Meter.Waiting(cause)
}

func (m *sharedMeter) spent() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.dollars
}

// pausingMeter pauses the clock while one request is queued or backing off, until it is admitted.
type pausingMeter struct {
	*sharedMeter
	paused bool
}

func (m *pausingMeter) Admit() error {
	m.setPaused(false)
	return m.sharedMeter.Admit()
}

func (m *pausingMeter) Waiting(cause string) {
	m.setPaused(true)
	m.sharedMeter.Waiting(cause)
}

func (m *pausingMeter) setPaused(paused bool) {
	switch {
	case paused && !m.paused:
		m.clock.pause(1)
	case !paused && m.paused:
		m.clock.pause(-1)
	}
	m.paused = paused
}
