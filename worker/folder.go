package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/trial"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// A worker that lacks its bucket or its disk must stop polling. Else it would take
// trials only to spoil them, and stall every workflow that it holds in memory.

const (
	// Well inside the pauses between a failed ticket's tries.
	diskInterval   = 500 * time.Millisecond
	bucketInterval = 5 * time.Second
	leastRoom      = 256 << 20
)

var errFolder = errors.New("the worker's folder is unfit")

// folder is where a worker keeps its workspaces and caches.
type folder struct {
	lab  *notebook.Lab
	lock *flock.Flock
}

// claim also removes the workspaces of a worker that died there; their trials have moved on.
func (f *folder) claim() error {
	if err := errors.Join(f.release(), os.MkdirAll(f.lab.Local(), 0o700)); err != nil {
		return err
	}
	f.lock = flock.New(f.lab.Local("worker.lock"))
	free, err := f.lock.TryLock()
	if err == nil && !free {
		err = badinput.Errorf("another worker is using %s; give this one a folder of its own with --dir", f.lab.Dir)
	}
	if err != nil {
		return err
	}
	return environment.Clear(f.lab, trial.EnvironmentFolder(""))
}

func (f *folder) release() error {
	if f.lock == nil {
		return nil
	}
	return f.lock.Close()
}

// empty removes what the bucket can give again.
func (f *folder) empty() error {
	if err := f.claim(); err != nil {
		return err
	}
	return filetree.RemoveByWayOf(f.lab.Local("trash"), filepath.Join(f.lab.Dir, "objects"), f.lab.Local("cache"), f.lab.Local("copies"), f.lab.Local("boots"))
}

// room gives the disk's free bytes, and fails if they are fewer than least or the folder has been removed.
func (f *folder) room(least uint64) (uint64, error) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(f.lock.Path(), &disk); err != nil {
		return 0, fmt.Errorf("%w: %s: %w", errFolder, f.lab.Dir, err)
	}
	free := disk.Bavail * uint64(disk.Bsize)
	if free < least {
		return free, fmt.Errorf("%w: the disk of %s has only %d MiB free", errFolder, f.lab.Dir, free>>20)
	}
	return free, nil
}

// reachBucket fails only once the bucket's own retries have run out.
func (f *folder) reachBucket(ctx context.Context) error {
	_, err := f.lab.Bucket.Has(ctx, "lab.json") // any key would do
	return err
}

// watch gives a context that ends, with the cause, once the bucket or the disk fails.
// The caches may take nine tenths of the room that there is now.
func (f *folder) watch(ctx context.Context) (_ context.Context, end context.CancelCauseFunc) {
	ctx, end = context.WithCancelCause(ctx)
	free, err := f.room(leastRoom)
	if err != nil {
		end(err)
		return ctx, end
	}
	go repeat(ctx, end, bucketInterval, func() error { return f.reachBucket(ctx) })
	disk := *f // a later claim replaces the lock
	go repeat(ctx, end, diskInterval, func() error {
		_, err := disk.room(max(leastRoom, free/10))
		return err
	})
	return ctx, end
}

func repeat(ctx context.Context, end context.CancelCauseFunc, interval time.Duration, check func() error) {
	for ticks := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			if err := check(); err != nil {
				end(err)
			}
		}
	}
}

// recover fixes or waits out what ended a watch. The next watch finds whether that has helped.
func (f *folder) recover(ctx context.Context, cause error) error {
	if errors.Is(cause, errFolder) {
		if err := f.empty(); err != nil {
			return err
		}
		if _, err := f.room(leastRoom); err != nil {
			pause(ctx)
		}
		return nil
	}
	for ctx.Err() == nil && f.reachBucket(ctx) != nil {
		pause(ctx)
	}
	return nil
}

func pause(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-time.After(bucketInterval):
	}
}
