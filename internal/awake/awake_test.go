package awake

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyLongGapsAreLeftOut(t *testing.T) {
	var c clock
	start := time.Unix(1_000_000, 0)
	for _, step := range []struct{ wall, want time.Duration }{
		{0, 0},
		{100 * time.Millisecond, 100 * time.Millisecond},
		{600 * time.Millisecond, 600 * time.Millisecond}, // a late tick
		{time.Hour, 700 * time.Millisecond},
		{time.Hour + 50*time.Millisecond, 750 * time.Millisecond},
	} {
		require.Equal(t, step.want, c.now(func() time.Time { return start.Add(step.wall) }).Sub(start))
	}
}

// freeze makes the clock believe that the process has just been stopped for so long.
func freeze(length time.Duration) {
	process.mu.Lock()
	defer process.mu.Unlock()
	process.frozen += length
}

func TestATimerWaitsOutAFreeze(t *testing.T) {
	timer := AfterFunc(time.Hour, func() {})
	freeze(time.Hour)
	timer.wait = 0 // as when the wall clock's timer fires
	require.False(t, timer.expire())
	freeze(-time.Hour)
	require.True(t, timer.expire())
	require.False(t, timer.Stop())
}

func TestAStoppedTimerStaysStopped(t *testing.T) {
	timer := AfterFunc(time.Hour, func() {})
	require.True(t, timer.Stop())
	timer.wait = 0
	require.False(t, timer.expire())
}

func TestATimeoutEndsItsContext(t *testing.T) {
	ctx, cancel := WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	<-ctx.Done()
	require.NoError(t, t.Context().Err())
}
