package worker

import (
	"context"
	"fmt"
	"time"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// A disk may be full for a moment, until a command is stopped or a workspace removed.
// After this many checks in a row, a run gives up, before its tickets have used all their tries.
const (
	diskCheckInterval = time.Second
	mostFullChecks    = 4
)

// whileDiskHasRoom calls run, and cancels it if the lab's disk stays full. Temporal's file
// is on that disk too, so no workflow could make the decision, and the run would wait for ever.
func whileDiskHasRoom(ctx context.Context, lab *notebook.Lab, run func(context.Context) error) error {
	if err := environment.DiskFull(lab); err != nil {
		return withAdvice(err)
	}
	ctx, cancel := context.WithCancel(ctx)
	full := make(chan error, 1)
	go func() {
		full <- awaitFullDisk(ctx, lab)
		cancel()
	}()
	err := run(ctx)
	cancel()
	if cause := <-full; cause != nil && err != nil {
		return withAdvice(cause) // every other error follows from it
	}
	return err
}

// awaitFullDisk gives nil if ctx ends first.
func awaitFullDisk(ctx context.Context, lab *notebook.Lab) (err error) {
	ticks := time.Tick(diskCheckInterval)
	for checks := 0; checks < mostFullChecks; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		if err = environment.DiskFull(lab); err == nil {
			checks = 0
		} else {
			checks++
		}
	}
	return err
}

func withAdvice(full error) error {
	return fmt.Errorf("%w\nFree some space, with `nightlab gc` or otherwise, and run again to carry on", full)
}
