package gateway

import (
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/internal/awake"
)

// stopwatch is an outside agent's time, less waits for the model's server.
type stopwatch struct {
	mu      sync.Mutex
	counted time.Duration
	since   awake.Time
	pauses  int
}

func (w *stopwatch) read() time.Duration { return w.pause(0) }

// pause adds to the reasons for standing still, or takes from them, and returns the time.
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

// faceMeter lets the conversations of one ticket share its meter, and totals their spend.
type faceMeter struct {
	Meter
	clock stopwatch

	mu      sync.Mutex
	dollars float64
}

func (m *faceMeter) Admit() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.Meter.Admit()
}

func (m *faceMeter) Spend(dollars float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dollars += dollars
	m.Meter.Spend(dollars)
}

func (m *faceMeter) Waiting(cause string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.Meter.Waiting(cause)
}

func (m *faceMeter) spent() float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.dollars
}

// pausingMeter stops the clock while one request is queued or backing off. Being admitted ends either.
type pausingMeter struct {
	*faceMeter
	paused bool
}

func (m *pausingMeter) Admit() error {
	m.setPaused(false)
	return m.faceMeter.Admit()
}

func (m *pausingMeter) Waiting(cause string) {
	m.setPaused(true)
	m.faceMeter.Waiting(cause)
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
