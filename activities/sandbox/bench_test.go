package sandbox

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// benchmark reports the CPU time of this process and all that it starts. The
// time of a sandbox's processes counts once the sandbox is closed.
func benchmark(b *testing.B, loop func(*testing.B, Backend, Spec)) {
	for _, backend := range []Backend{None(), nativeBackend(b)} {
		b.Run(backend.Kind(), func(b *testing.B) {
			spec := newSpec(b)
			before := cpuTime(b)
			loop(b, backend, spec)
			b.ReportMetric((cpuTime(b)-before).Seconds()*1000/float64(b.N), "cpu-ms/op")
		})
	}
}

func cpuTime(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}

func BenchmarkStartClose(b *testing.B) {
	benchmark(b, func(b *testing.B, backend Backend, spec Spec) {
		for b.Loop() {
			require.NoError(b, start(b, backend, spec).Close())
		}
	})
}

func BenchmarkRun(b *testing.B) {
	benchmark(b, func(b *testing.B, backend Backend, spec Spec) {
		box := start(b, backend, spec)
		for b.Loop() {
			sh(b, box, "echo hello")
		}
		require.NoError(b, box.Close())
	})
}

func BenchmarkIdlePause(b *testing.B) {
	benchmark(b, func(b *testing.B, backend Backend, spec Spec) {
		box := start(b, backend, spec)
		for b.Loop() {
			require.NoError(b, box.WhilePaused(func() error { return nil }))
		}
		require.NoError(b, box.Close())
	})
}

// BenchmarkQuietSecond is a second in which a service waits in the background.
func BenchmarkQuietSecond(b *testing.B) {
	benchmark(b, func(b *testing.B, backend Backend, spec Spec) {
		box := start(b, backend, spec)
		sh(b, box, "sleep 999 &")
		for b.Loop() {
			time.Sleep(time.Second)
		}
		require.NoError(b, box.Close())
	})
}
