package worker

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	sdkworker "go.temporal.io/sdk/worker"
)

// held stands in for what the SDK says of a slot.
type held struct {
	sdkworker.SlotReleaseInfo
	permit *sdkworker.SlotPermit
}

func (h held) Permit() *sdkworker.SlotPermit { return h.permit }

func TestAnIdleQueueKeepsNoSlotFromAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		room := newSlots(1)
		idle, busy := &queueSlots{slots: room}, &queueSlots{slots: room}
		polls := func(queue *queueSlots) func() bool {
			reserved := make(chan struct{}, 1)
			go func() {
				if _, err := queue.ReserveSlot(ctx, nil); err == nil {
					reserved <- struct{}{}
				}
			}()
			return func() bool {
				synctest.Wait()
				return len(reserved) == 1
			}
		}
		require.True(t, polls(idle)())
		require.True(t, polls(busy)())
		next := polls(busy)
		require.False(t, next(), "a queue polls for no more than there is room for")

		trial := held{permit: new(sdkworker.SlotPermit)}
		busy.MarkSlotUsed(trial)
		idle.ReleaseSlot(held{permit: new(sdkworker.SlotPermit)})
		again := polls(idle)
		require.False(t, again() || next(), "a full worker polls no queue")

		busy.ReleaseSlot(trial)
		require.True(t, again() && next())
	})
}
