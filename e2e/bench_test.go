package e2e

import (
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"
)

// BenchmarkRelaunch times `run`, just after a SIGKILL, up to its first model call.
// With one trial at a time, no other trial's call can hide a stalled workflow.
func BenchmarkRelaunch(b *testing.B) {
	for name, wait := range map[string]func(p *project, run *process, random *rand.Rand){
		"in-model-call": func(p *project, run *process, _ *rand.Rand) {
			held := p.model.hold(anyCall)
			held.await(run)
			p.model.intercept(nil)
		},
		// Trials of one turn spend most of their time in workflow tasks.
		"anywhere": func(_ *project, _ *process, random *rand.Rand) {
			time.Sleep(time.Duration(random.IntN(100_000)) * time.Microsecond)
		},
	} {
		b.Run(name, func(b *testing.B) {
			p := newProject(b, chore.with(files{
				"experiment.yaml": "{{common}}\nattempts: 10000\nconcurrency: 1\narms: {control: {}}",
				"model.yaml":      "behaviours: [{steps: [say: Done.]}]",
			}))
			run, random := p.start(), rand.New(rand.NewPCG(1, 1))
			run.until("a model call", func() bool { return p.model.count() > 0 })
			var seconds []float64
			for b.Loop() {
				wait(p, run, random)
				run.stop(syscall.SIGKILL)
				calls, began := p.model.count(), time.Now()
				run = p.start()
				run.until("a model call", func() bool { return p.model.count() > calls })
				seconds = append(seconds, p.model.requests()[calls].at.Sub(began).Seconds())
			}
			run.stop(syscall.SIGKILL)
			slices.Sort(seconds)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(seconds[len(seconds)/2], "median-s")
			b.ReportMetric(slices.Max(seconds), "worst-s")
		})
	}
}
