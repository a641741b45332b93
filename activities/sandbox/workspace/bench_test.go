package workspace

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func cpuMillis(b *testing.B) float64 {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e6
}

// measure reports the time and CPU of step, and not of reset.
func measure(b *testing.B, reset, step func()) {
	var cpu float64
	for b.Loop() {
		b.StopTimer()
		reset()
		b.StartTimer()
		start := cpuMillis(b)
		step()
		cpu += cpuMillis(b) - start
	}
	b.ReportMetric(cpu/float64(b.N), "cpu-ms/op")
}

func benchmarkEdits(b *testing.B, f *fixture, file string) {
	w := f.fresh()
	edit := func() {
		require.NoError(b, os.WriteFile(filepath.Join(w.Disk().Workspace.Dir, file), []byte(rand.Text()), 0o644))
	}
	b.Run("Changes", func(b *testing.B) { measure(b, edit, func() { f.changes(w) }) })
	b.Run("Snapshot", func(b *testing.B) { measure(b, edit, func() { f.snapshot(w) }) })
}

func BenchmarkThreeFiles(b *testing.B) {
	f := newFixture(b, true, "echo 1 > a; echo 2 > b; echo 3 > c", "true")
	b.Run("CreateAndRemove", func(b *testing.B) {
		measure(b, func() {}, func() { require.NoError(b, f.fresh().Remove()) })
	})
	benchmarkEdits(b, f, "a")
}

// BenchmarkLarge has 1,000 source files and 19,000 ignored ones, 300 MB in all.
func BenchmarkLarge(b *testing.B) {
	f := newFixture(b, true,
		"for d in src/{1..50}; do mkdir -p $d; base64 /dev/urandom | head -c 100000 | split -b 5000 - $d/; done",
		"for d in node_modules/{1..190}; do mkdir -p $d; head -c 1550000 /dev/urandom | split -b 15500 - $d/; done")
	w := f.fresh()
	b.Run("Create", func(b *testing.B) {
		measure(b, func() { require.NoError(b, w.Remove()) }, func() { w = f.fresh() })
	})
	benchmarkEdits(b, f, "src/1/aa")
}

// BenchmarkLargeFile has one file of 30 MB.
func BenchmarkLargeFile(b *testing.B) {
	f := newFixture(b, true, "echo 1 > a", "head -c 30000000 /dev/urandom > test.log")
	w := f.fresh()
	b.Run("Create", func(b *testing.B) {
		measure(b, func() { require.NoError(b, w.Remove()) }, func() { w = f.fresh() })
	})
	for _, edit := range [][2]string{{"Appended", "echo line >> test.log"}, {"Replaced", "head -c 30000000 /dev/urandom > test.log"}} {
		b.Run("Snapshot"+edit[0], func(b *testing.B) {
			measure(b, func() { onHost(b, w.Disk().Workspace.Dir, edit[1]) }, func() { f.snapshot(w) })
		})
	}
}
