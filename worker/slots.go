package worker

import (
	"context"
	"sync"

	sdkworker "go.temporal.io/sdk/worker"
)

// slots is a worker's room for trials, shared by its task queues. The SDK holds a slot
// while it polls, so one fixed supplier would let an idle queue starve the others.
type slots struct {
	size int

	mu    sync.Mutex
	used  map[*sdkworker.SlotPermit]bool
	freed chan struct{} // closed and replaced at each release
}

func newSlots(size int) *slots {
	return &slots{size: size, used: map[*sdkworker.SlotPermit]bool{}, freed: make(chan struct{})}
}

// queueSlots lets one queue poll for all the slots not in use, whatever other queues poll for.
type queueSlots struct {
	*slots
	polling int
}

func (q *queueSlots) ReserveSlot(ctx context.Context, _ sdkworker.SlotReservationInfo) (*sdkworker.SlotPermit, error) {
	for {
		freed, reserved := q.reserve()
		if reserved {
			return &sdkworker.SlotPermit{}, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-freed:
		}
	}
}

func (q *queueSlots) reserve() (freed <-chan struct{}, reserved bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if reserved = len(q.used)+q.polling < q.size; reserved {
		q.polling++
	}
	return q.freed, reserved
}

// TryReserveSlot declines eager work, which would all go to the worker that runs the workflow.
func (*queueSlots) TryReserveSlot(sdkworker.SlotReservationInfo) *sdkworker.SlotPermit { return nil }

func (q *queueSlots) MarkSlotUsed(info sdkworker.SlotMarkUsedInfo) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.polling--
	q.used[info.Permit()] = true
}

func (q *queueSlots) ReleaseSlot(info sdkworker.SlotReleaseInfo) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.used[info.Permit()] {
		q.polling--
	}
	delete(q.used, info.Permit())
	close(q.freed)
	q.freed = make(chan struct{})
}

func (q *queueSlots) MaxSlots() int { return q.size }
