package activities

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/worker"
)

// permitInfo stands in for what the SDK says of a slot.
type permitInfo struct {
	worker.SlotReleaseInfo
	permit *worker.SlotPermit
}

func (p permitInfo) Permit() *worker.SlotPermit { return p.permit }

// poll asks for a slot as the SDK does before it polls. The function that it gives says whether it has one by now.
func poll(ctx context.Context, queue worker.SlotSupplier) (info *permitInfo, polls func() bool) {
	info = new(permitInfo)
	go func() { info.permit, _ = queue.ReserveSlot(ctx, nil) }()
	return info, func() bool {
		synctest.Wait()
		return info.permit != nil
	}
}

func TestAnIdleQueueKeepsNoSlotFromAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots := NewSlots(1)
		idle, busy := slots.Supplier(), slots.Supplier()
		unused, idlePolls := poll(t.Context(), idle)
		used, busyPolls := poll(t.Context(), busy)
		require.True(t, idlePolls() && busyPolls())
		_, next := poll(t.Context(), busy)
		require.False(t, next(), "a queue polls for no more than there is room for")

		busy.MarkSlotUsed(used)
		idle.ReleaseSlot(unused)
		_, again := poll(t.Context(), idle)
		require.False(t, again() || next(), "a full worker polls no queue")
		require.True(t, slots.take("trial"))
		require.False(t, again() || next())

		slots.release()
		busy.ReleaseSlot(used)
		require.True(t, again() && next())
	})
}

func TestASlotIsKeptForATrialsNextTicketButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slots := NewSlots(1)
		shared, own := slots.Supplier(), slots.OwnSupplier()
		workTicket := func(queue worker.SlotSupplier) {
			info, polls := poll(t.Context(), queue)
			require.True(t, polls())
			queue.MarkSlotUsed(info)
			require.True(t, slots.take("trial"))
			slots.keepFor("trial")
			slots.release()
			queue.ReleaseSlot(info)
		}
		workTicket(shared)
		_, other := poll(t.Context(), shared)
		time.Sleep(KeepSlotFor - time.Second)
		workTicket(own)
		time.Sleep(KeepSlotFor - time.Second)
		require.False(t, other())
		time.Sleep(time.Second)
		require.True(t, other())
	})
}
