package notebook

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/internal/bucket/buckettest"
)

func TestOnlyAWriterRaisesALabsFormat(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	asWorker := func(ctx context.Context, url string) (*Lab, error) { return CreateIn(ctx, url, t.TempDir()) }
	for name, c := range map[string]struct {
		location func(testing.TB) string
		write    func(context.Context, string) (*Lab, error)
	}{
		"folder": {testing.TB.TempDir, Create},
		"bucket": {buckettest.URL, Create},
		"worker": {buckettest.URL, asWorker},
	} {
		t.Run(name, func(t *testing.T) {
			lab, err := c.write(t.Context(), c.location(t))
			require.NoError(t, err)
			requireFormat := func(format int) {
				header, err := readLabFile(t.Context(), lab.root, lab.Location)
				require.NoError(t, err)
				require.Equal(t, labFile{Format: format, ID: lab.ID}, header)
			}
			requireFormat(LabFormat)
			require.NoError(t, store.Replace(t.Context(), lab.root.Join(labFileName), labFile{Format: 1, ID: lab.ID}))
			_, err = Open(t.Context(), lab.Location)
			require.NoError(t, err)
			requireFormat(1)
			_, err = c.write(t.Context(), lab.Location)
			require.NoError(t, err)
			requireFormat(LabFormat)
		})
	}
}

func TestAnEndedContextStopsABucketButNotAFolder(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for name, c := range map[string]struct {
		location func(testing.TB) string
		want     error
	}{"folder": {testing.TB.TempDir, nil}, "bucket": {buckettest.URL, context.Canceled}} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			lab, err := Create(ctx, c.location(t))
			require.NoError(t, err)
			experiment := register(t, lab, twoArms(1))
			slot := slotOf(t, experiment, "a", 1)
			journal := opened(t, slot)
			cancel()

			_, err = lab.Files.ImportFile("a", []byte("a snapshot"), false)
			require.ErrorIs(t, err, c.want)
			require.ErrorIs(t, errors.Join(journal.Start("", "go"), turn(journal, "one"), journal.Close()), c.want)
			require.ErrorIs(t, slot.Save(scored(1, 0)), c.want)
			_, err = experiment.Results()
			require.ErrorIs(t, err, c.want)

			lock, err := lab.Lock(t.Context(), "e")
			require.NoError(t, err, "a method that takes a context uses it")
			require.NoError(t, lock.Close())
		})
	}
}

func TestAnInterruptedGCRemovesItsMarker(t *testing.T) {
	url := buckettest.URL(t)
	ctx, cancel := context.WithCancel(t.Context())
	access, err := elsewhere(t, url).WithContext(ctx).Exclusive()
	require.NoError(t, err)
	cancel()
	require.NoError(t, access.Close())
	require.NoError(t, elsewhere(t, url).Hold())
}
