package parallel

import (
	"runtime"
	"sync"
)

// Map is lists.Map for slow computation. It converts as many items at once as there are processors.
func Map[In, Out any](items []In, convert func(In) Out) []Out {
	out := make([]Out, len(items))
	places := make(chan struct{}, runtime.GOMAXPROCS(0))
	var group sync.WaitGroup
	for i, item := range items {
		places <- struct{}{}
		group.Go(func() {
			out[i] = convert(item)
			<-places
		})
	}
	group.Wait()
	return out
}
