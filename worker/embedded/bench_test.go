//go:build unix

package embedded

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkStart measures from launch to the result of a first workflow with one activity.
func BenchmarkStart(b *testing.B) {
	existing := newPath(b)
	startStack(b, Config{Path: existing}).stop(b)
	run := func(path func() string) func(*testing.B) {
		return func(b *testing.B) {
			var spent time.Duration
			for b.Loop() {
				before := cpuTime(b)
				s := startStack(b, Config{Path: path()})
				s.requireWorks(b)
				spent += cpuTime(b) - before
				b.StopTimer()
				s.stop(b)
				b.StartTimer()
			}
			reportCPU(b, spent, "cpu-ms/op", b.N)
		}
	}
	b.Run("new", run(func() string { return newPath(b) }))
	b.Run("existing", run(func() string { return existing }))
}

// BenchmarkChild measures child workflows with one activity: server, client and worker together.
func BenchmarkChild(b *testing.B) {
	const children, width = 200, 8
	s := startStack(b, Config{Path: newPath(b)})
	s.requireWorks(b)
	before := cpuTime(b)
	for b.Loop() {
		require.Equal(b, children*(children-1), result(b, s.begin(b, "parent", "parentWorkflow", children, width)))
	}
	reportCPU(b, cpuTime(b)-before, "cpu-ms/child", b.N*children)
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func reportCPU(b *testing.B, spent time.Duration, unit string, count int) {
	b.ReportMetric(spent.Seconds()*1000/float64(count), unit)
}
