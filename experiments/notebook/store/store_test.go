package store

import (
	"errors"
	"io"
	"io/fs"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/bucket/buckettest"
)

func inBoth(t *testing.T, test func(*testing.T, Path)) {
	t.Run("folder", func(t *testing.T) { test(t, InFolder(t.TempDir())) })
	t.Run("bucket", func(t *testing.T) { test(t, InBucket(buckettest.Open(t), t.TempDir())) })
}

func TestStoresBehaveAlike(t *testing.T) {
	inBoth(t, func(t *testing.T, root Path) {
		file := root.Join("d", "a é+(1).json")
		_, found, err := Read[int](t.Context(), file)
		require.NoError(t, err)
		require.False(t, found)
		_, err = file.OnDisk(t.Context())
		require.ErrorIs(t, err, fs.ErrNotExist)

		failure := errors.New("cut short")
		require.ErrorIs(t, file.Create(t.Context(), func(io.Writer) error { return failure }), failure)
		require.NoError(t, WriteOnce(t.Context(), file, 1))
		require.ErrorIs(t, WriteOnce(t.Context(), file, 2), fs.ErrExist)
		require.NoError(t, Replace(t.Context(), root.Join("d", "deep", "b"), 3))
		require.NoError(t, Replace(t.Context(), root.Join("d", "deep", "b"), 456))
		values, err := ReadEach[int](t.Context(), root.Join("d"), []string{"deep/b", "a é+(1).json"})
		require.NoError(t, err)
		require.Equal(t, []int{456, 1}, values)
		_, err = ReadEach[int](t.Context(), root.Join("d"), []string{"gone"})
		require.ErrorContains(t, err, "was removed")

		names, err := root.Join("d").List(t.Context())
		require.NoError(t, err)
		require.Equal(t, []string{"a é+(1).json", "deep"}, names)
		require.NoError(t, errors.Join(file.Remove(t.Context()), file.Remove(t.Context())))
		sizes := map[string]int64{}
		for _, dir := range []string{"d", "missing"} {
			require.NoError(t, root.Join(dir).Walk(t.Context(), func(o bucket.Object) error {
				require.WithinDuration(t, time.Now(), o.ModTime, time.Hour)
				sizes[o.Key] = o.Size
				return nil
			}))
		}
		require.Equal(t, map[string]int64{"d/deep/b": 3}, sizes)
	})
}
