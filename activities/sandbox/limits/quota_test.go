package limits

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhoseFaultAFullDiskIs(t *testing.T) {
	const configured, plenty = 16_000, 2_000
	for name, c := range map[string]struct {
		disk              space
		inherited         int64
		written, byOthers int64
		want              quotaStatus
	}{
		"within the limit":                       {disk: space{500_000, 400_000}, written: 16_000, want: within},
		"past the limit":                         {disk: space{500_000, 400_000}, written: 16_001, want: overLimit},
		"past the limit on a well-used disk":     {disk: space{5_000_000, 100_000}, written: 16_001, want: overLimit},
		"past the limit with what it inherited":  {disk: space{500_000, 400_000}, inherited: 10_000, written: 7_000, want: overLimit},
		"over the limit from the start":          {disk: space{500_000, 400_000}, inherited: 20_000, written: 10, want: within},
		"within its share of a small disk":       {disk: space{300, 280}, inherited: 15, written: 70, want: within},
		"past its share of a small disk":         {disk: space{300, 280}, written: 71, want: overLimit},
		"past its share of a large free space":   {disk: space{500_000, 20_000}, written: 5_001, want: overLimit},
		"past its share of what others left":     {disk: space{500_000, 400}, written: 101, want: diskTooFull},
		"others fill the disk while it writes":   {disk: space{500_000, 400_000}, written: 500, byOthers: 399_000, want: diskTooFull},
		"others fill the disk while it edits":    {disk: space{500_000, 400_000}, written: 1, byOthers: 399_000, want: within},
		"others fill the disk while it is quiet": {disk: space{500_000, 400_000}, inherited: 500, byOthers: 400_000, want: within},
		"one of eight runaways on a small disk":  {disk: space{300, 280}, written: 27, byOthers: 7 * 27, want: diskTooFull},
		"past the limit on a disk of no size":    {disk: unbounded, written: 16_001, want: overLimit},
	} {
		t.Run(name, func(t *testing.T) {
			q := newQuota(configured, plenty, c.disk)
			q.observe(c.disk.free - c.written - c.byOthers)
			if c.want != within && c.inherited == 0 {
				require.Negative(t, q.untilRecount, "the disk's loss must bring on a count")
			}
			q.setInitial(c.inherited)
			require.Equal(t, c.want, q.evaluate(c.inherited+c.written))
		})
	}
}

func TestASandboxThatKeepsGrowingCannotFillTheDisk(t *testing.T) {
	q := newQuota(16_000, 2_000, space{300, 280})
	var verdicts []quotaStatus
	for _, held := range []int64{80, 110, 150} {
		q.observe(280 - held)
		verdicts = append(verdicts, q.evaluate(held))
		q.afterStop(held)
	}
	require.Equal(t, []quotaStatus{overLimit, overLimit, diskTooFull}, verdicts)
}

func TestSpaceThatOthersFreeDoesNotPutOffACount(t *testing.T) {
	q := newQuota(100, 10, space{10_000, 9_000})
	for _, free := range []int64{8_940, 9_500, 9_460} {
		q.observe(free)
	}
	require.Zero(t, q.untilRecount)
}

func TestACeilingFollowsACleanUpDown(t *testing.T) {
	c := ceiling{limit: 3200}
	c.tolerate(5000)
	var passed []int64
	for _, held := range []int64{5000, 5100, 5101, 4000, 4100, 4101, 3000, 3200, 3201} {
		if c.exceededBy(held) {
			passed = append(passed, held)
		}
	}
	require.Equal(t, []int64{5101, 4101, 3201}, passed)
}
