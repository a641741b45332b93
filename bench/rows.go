//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// row is one piece of work, and the lines of the table that it fills.
type row struct {
	name       string
	contenders []string
	once       []string // the contenders that are too slow to repeat
	measure    func(context.Context, *readyContender) (figures, error)
	lines      []line
}

// figures are those of one run, by the key of their line.
type figures map[string]float64

// line is a line of the table. Its ratio is nightlab's figure over the best peer's.
type line struct {
	key, title string
	against    string  // if set, the contender to compare with in place of the best peer
	ratio, max float64 // the targets; 0 for none
}

const (
	megabyte = 1e6
	killTurn = 150
)

var (
	short = work{trials: 1, turns: 10, atOnce: 1}
	long  = work{trials: 1, turns: 200, atOnce: 1}
)

func batch(trials int) work { return work{trials: trials, turns: 10, atOnce: 8} }

func rows(manyTrials int) []row {
	all, slow := []string{nightlab, mini, inspect, harbor, shell}, []string{harbor}
	many := fmt.Sprintf("%d trials: ", manyTrials)
	return []row{
		{"batch", all, slow, costOf(batch(100)), []line{
			{key: "cpu", title: "100 trials of 10 turns, 8 at once: CPU s", ratio: 0.5},
			{key: "wall", title: "100 trials: wall s", ratio: 0.5},
			{key: "memory", title: "100 trials: peak MB"},
		}},
		{"long", all, slow, costOf(long), []line{
			{key: "cpu", title: "One trial of 200 turns: CPU s", ratio: 0.1},
			{key: "wall", title: "200 turns: wall s"},
			{key: "memory", title: "200 turns: peak MB"},
		}},
		{"launch", []string{nightlab, mini, inspect, harbor}, nil, launch, []line{
			{key: "wall", title: "Launch to first model call: s", ratio: 0.2},
			{key: "cpu", title: "Launch to first model call: CPU s"},
		}},
		{"kill", []string{nightlab, mini, inspect, checkpoints, harbor}, []string{mini, inspect, checkpoints, harbor}, killAndResume, []line{
			{key: "calls", title: fmt.Sprintf("Model calls repeated after kill -9 at turn %d", killTurn), max: 1},
			{key: "cpu", title: "Killed and resumed: CPU s in all"},
		}},
		{"workspace", []string{nightlab, shell}, nil, largeWorkspace, []line{
			{key: "new", title: "New workspace of 20,000 files, with its sandbox and first command: ms", against: shell, ratio: 0.1},
			{key: "snapshot", title: "A small edit and its snapshot, from one model call to the next: ms", max: 50},
			{key: "trial", title: "A whole trial there, with 10 snapshots and its check: ms"},
			{key: "first", title: "Launch to first model call there, with setup, paid once: s"},
		}},
		{"scale", []string{nightlab}, []string{nightlab}, scale(manyTrials), []line{
			{key: "cpu", title: many + "CPU ms per trial"},
			{key: "cpu-ratio", title: many + "CPU per trial, over that of 100", max: 1.2},
			{key: "wall-ratio", title: many + "wall time per trial, over that of 100", max: 1.2},
			{key: "memory", title: many + "peak MB", max: 500},
		}},
	}
}

func costOf(w work) func(context.Context, *readyContender) (figures, error) {
	return func(ctx context.Context, e *readyContender) (figures, error) {
		o, err := e.perform(ctx, w, 0)
		return figures{"cpu": o.cpu.Seconds(), "wall": o.wall.Seconds(), "memory": float64(o.peakBytes) / megabyte}, err
	}
}

func launch(ctx context.Context, e *readyContender) (figures, error) {
	o, err := e.perform(ctx, short, 0)
	if err != nil {
		return nil, err
	}
	return figures{"wall": o.calls[0].Sub(o.began).Seconds(), "cpu": o.startCPU.Seconds()}, nil
}

func killAndResume(ctx context.Context, e *readyContender) (figures, error) {
	o, err := e.perform(ctx, long, killTurn)
	return figures{"calls": float64(o.repeated), "cpu": o.cpu.Seconds()}, err
}

func scale(trials int) func(context.Context, *readyContender) (figures, error) {
	return func(ctx context.Context, e *readyContender) (figures, error) {
		few, err := costOf(batch(100))(ctx, e)
		if err != nil {
			return nil, err
		}
		many, err := costOf(batch(trials))(ctx, e)
		times := float64(trials) / 100
		return figures{
			"cpu":        many["cpu"] * 1000 / float64(trials),
			"cpu-ratio":  many["cpu"] / times / few["cpu"],
			"wall-ratio": many["wall"] / times / few["wall"],
			"memory":     many["memory"],
		}, err
	}
}

// largeWorkspace times nightlab from outside, with one trial at a time. A new workspace
// lasts from the end of one trial until the next reports its first command to the model.
func largeWorkspace(ctx context.Context, e *readyContender) (figures, error) {
	if e.name == shell {
		return copyWorkspace(ctx, e)
	}
	w := work{trials: 6, turns: 10, atOnce: 1, large: true}
	timed, err := e.perform(ctx, w, 0)
	if err != nil {
		return nil, err
	}
	w.snapshots = true
	eager, err := e.perform(ctx, w, 0)
	if err != nil {
		return nil, err
	}
	var fresh, snapshots, trials []float64
	calls := e.callsPerTrial(w)
	for trial := 1; trial < w.trials; trial++ {
		first := trial * calls
		fresh = append(fresh, millis(timed.calls[first+1].Sub(timed.ends[trial-1])))
		trials = append(trials, millis(eager.ends[trial].Sub(eager.ends[trial-1])))
		for call := first + 1; call < first+calls; call++ {
			snapshots = append(snapshots, millis(eager.calls[call].Sub(eager.calls[call-1])))
		}
	}
	return figures{
		"new": median(fresh), "snapshot": median(snapshots), "trial": median(trials),
		"first": timed.calls[0].Sub(timed.began).Seconds(),
	}, nil
}

func copyWorkspace(ctx context.Context, e *readyContender) (_ figures, err error) {
	r, err := e.newRun(work{}, "")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, filetree.RemoveAll(r.dir)) }()
	if err := r.inFolder("source", makeSources+"\n"+makeIgnored+"\nsync -f ."); err != nil {
		return nil, err
	}
	used, err := e.meter.run(ctx, r.command("cp", "-a", "source", "copy"))
	return figures{"new": millis(used.wall)}, err
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
