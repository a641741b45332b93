package activities

import (
	"context"
	"sync"
	"time"

	"go.temporal.io/sdk/worker"
)

// KeepSlotFor is how long a worker keeps a slot for a trial's next ticket.
const KeepSlotFor = 5 * time.Second

// Slots is a worker's room for trials, shared by its task queues. The SDK reserves a slot
// while it polls, so with its own fixed supplier an idle queue would starve the others.
type Slots struct {
	size int

	mu       sync.Mutex
	starting int                    // activities that the SDK has received, and that have yet to call take
	busy     int                    // activities that run
	kept     map[string]*time.Timer // by trial, between two of its tickets
	changed  chan struct{}          // closed and replaced whenever there may be room
}

// NewSlots gives room for so many trials at once.
func NewSlots(size int) *Slots {
	return &Slots{size: size, kept: map[string]*time.Timer{}, changed: make(chan struct{})}
}

func (s *Slots) update(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	close(s.changed)
	s.changed = make(chan struct{})
}

// take gives an activity the slot that was kept for its trial, or else a free one.
func (s *Slots) take(trial string) (taken bool) {
	s.update(func() {
		s.starting--
		timer, wasKept := s.kept[trial]
		if wasKept {
			timer.Stop()
			delete(s.kept, trial)
		}
		if taken = wasKept || s.busy+len(s.kept) < s.size; taken {
			s.busy++
		}
	})
	return taken
}

func (s *Slots) release() { s.update(func() { s.busy-- }) }

// keepFor is called before release, so that no poll gets the slot in between.
func (s *Slots) keepFor(trial string) {
	s.update(func() {
		s.kept[trial] = time.AfterFunc(KeepSlotFor, func() { s.update(func() { delete(s.kept, trial) }) })
	})
}

// Supplier lets a shared task queue poll for all the free slots, whatever other queues poll for.
func (s *Slots) Supplier() worker.SlotSupplier {
	return &supplier{Slots: s, polling: map[*worker.SlotPermit]bool{}}
}

// OwnSupplier is for the worker's own task queue. It always polls, since its tickets have their slots already.
func (s *Slots) OwnSupplier() worker.SlotSupplier {
	return &supplier{Slots: s, polling: map[*worker.SlotPermit]bool{}, always: true}
}

type supplier struct {
	*Slots
	polling map[*worker.SlotPermit]bool
	always  bool
}

func (s *supplier) ReserveSlot(ctx context.Context, _ worker.SlotReservationInfo) (*worker.SlotPermit, error) {
	for {
		permit, changed := s.reserve()
		if permit != nil {
			return permit, nil
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-changed:
		}
	}
}

func (s *supplier) reserve() (permit *worker.SlotPermit, changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.always || s.starting+s.busy+len(s.kept)+len(s.polling) < s.size {
		permit = new(worker.SlotPermit)
		s.polling[permit] = true
	}
	return permit, s.changed
}

// TryReserveSlot declines eager work, which would all go to the worker that runs the workflow.
func (*supplier) TryReserveSlot(worker.SlotReservationInfo) *worker.SlotPermit { return nil }

func (s *supplier) MarkSlotUsed(info worker.SlotMarkUsedInfo) {
	s.update(func() {
		delete(s.polling, info.Permit())
		s.starting++
	})
}

func (s *supplier) ReleaseSlot(info worker.SlotReleaseInfo) {
	s.update(func() { delete(s.polling, info.Permit()) })
}

// MaxSlots is zero for "no fixed limit".
func (*supplier) MaxSlots() int { return 0 }
