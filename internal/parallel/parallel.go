// Package parallel works on many items at once.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// atOnce is enough to hide a disk's or a bucket's latency.
const atOnce = 32

// Each calls work for every item, and starts no more after a failure.
func Each[Item any](ctx context.Context, items []Item, work func(Item) error) error {
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(atOnce, len(items)) {
		group.Go(func() (err error) {
			for n := taken.Add(1); err == nil && n <= int64(len(items)); n = taken.Add(1) {
				if err = context.Cause(ctx); err == nil {
					err = work(items[n-1])
				}
			}
			return err
		})
	}
	return group.Wait()
}

// Map is lists.Map for slow computation. It converts as many items at once as there are processors.
func Map[In, Out any](items []In, convert func(In) Out) []Out {
	out := make([]Out, len(items))
	slots := make(chan struct{}, runtime.GOMAXPROCS(0))
	var group sync.WaitGroup
	for i, item := range items {
		slots <- struct{}{}
		group.Go(func() {
			out[i] = convert(item)
			<-slots
		})
	}
	group.Wait()
	return out
}
