//go:build cluster

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkClusterScaling times the whole of `run` on one worker and on three:
// 24 trials of 10 turns, 4 slots a worker, and a scripted model that takes a second a reply.
func BenchmarkClusterScaling(b *testing.B) {
	temporal := startTemporal(b)
	seconds := func(workers int) float64 {
		c := newCluster(b, temporal, ladders(12, time.Second, "concurrency: 24\n"+twoArms))
		for i := range workers {
			c.worker(fmt.Sprint("w", i), "--slots=4")
		}
		began := time.Now()
		c.run(0)
		took := time.Since(began)
		c.requireUndisturbed(12)
		return took.Seconds()
	}
	var one, three float64
	for b.Loop() {
		one, three = one+seconds(1), three+seconds(3)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(one/float64(b.N), "one-worker-s")
	b.ReportMetric(three/float64(b.N), "three-workers-s")
	b.ReportMetric(one/three, "speed-up")
}

// shape is an experiment in which every turn but a ticket's last changes a file, and prints 2 kB.
type shape struct {
	trials, tickets, turns int
	snapshots              string
}

func (s shape) files() files {
	return files{
		"experiment.yaml": fmt.Sprintf("{{common}}\nattempts: %d\nconcurrency: 8\nsnapshots: %s\narms: {control: {}}", s.trials, s.snapshots),
		"tasks/fill/task.yaml": "tickets:\n  - {prompt: Fill it., checks: [{name: filled, run: test -s file}]}\n" +
			strings.Repeat("  - {prompt: Fill it again.}\n", s.tickets-1),
		"model.yaml": fmt.Sprintf("behaviours: [{steps: [{bash: head -c 1500 /dev/urandom | base64 | tee file, repeat: %d}]}]", s.turns-1),
	}
}

// BenchmarkClusterTraffic gives a trial's bucket traffic and history. The
// differences between its cases are what a turn and a ticket add.
func BenchmarkClusterTraffic(b *testing.B) {
	for _, s := range []shape{{400, 1, 2, "timed"}, {40, 1, 22, "timed"}, {40, 1, 22, "every_edit"}, {40, 6, 2, "timed"}} {
		b.Run(fmt.Sprintf("tickets=%d,turns=%d,%s", s.tickets, s.turns, s.snapshots), func(b *testing.B) {
			for b.Loop() {
				c := newCluster(b, startTemporal(b), s.files())
				only := c.worker("only", "--slots=8")
				c.run(0, "--no-check")
				require.Equal(b, s.trials*s.tickets*s.turns, c.model.count())
				for unit, total := range only.traffic() {
					b.ReportMetric(total/float64(s.trials), unit+"/trial")
				}
				c.reportHistories(b, s.trials)
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// BenchmarkClusterWaiting gives the traffic of a worker whose trials all wait for the model.
func BenchmarkClusterWaiting(b *testing.B) {
	c := newCluster(b, startTemporal(b), ladders(3, 0, "concurrency: 6\nbudget: {experiment: {cost: 100}}\n"+twoArms))
	workers := c.threeWorkers("--slots=2")
	c.model.dam(fromRung(2)).await(c.start(), 6)
	before := sumTraffic(workers)
	for b.Loop() {
		time.Sleep(20 * time.Second)
	}
	for unit, total := range sumTraffic(workers) {
		b.ReportMetric((total-before[unit])/3/b.Elapsed().Seconds(), unit+"/worker-s")
	}
	b.ReportMetric(0, "ns/op")
}

func (w *worker) traffic() map[string]float64 {
	return map[string]float64{
		"requests": w.metric("nightlab_bucket_requests_total"),
		"writes":   w.metric(`nightlab_bucket_requests_total{kind="put"}`),
		"B-up":     w.metric(`nightlab_bucket_bytes_total{direction="up"}`),
		"B-down":   w.metric(`nightlab_bucket_bytes_total{direction="down"}`),
	}
}

func sumTraffic(workers []*worker) map[string]float64 {
	sums := map[string]float64{}
	for _, w := range workers {
		for unit, total := range w.traffic() {
			sums[unit] += total
		}
	}
	return sums
}

func (c *cluster) reportHistories(b *testing.B, trials int) {
	for owner, prefix := range map[string]string{"own": "experiment/", "parent": "experiment@"} {
		query := fmt.Sprintf("WorkflowId STARTS_WITH '%s'", prefix)
		eventually(b, "the workflows to be listed as closed", func() bool {
			return len(c.workflows("default", query+" AND ExecutionStatus = 'Running'")) == 0
		})
		var events, bytes int64
		for _, run := range c.workflows("default", query) {
			events, bytes = events+run.GetHistoryLength(), bytes+run.GetHistorySizeBytes()
		}
		b.ReportMetric(float64(events)/float64(trials), owner+"-events/trial")
		b.ReportMetric(float64(bytes)/float64(trials), owner+"-history-B/trial")
	}
}
