package bucket_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/bucket/buckettest"
)

func content(t *testing.T, b *bucket.Bucket, key string) string {
	t.Helper()
	body, err := b.Open(t.Context(), key)
	require.NoError(t, err)
	text, err := io.ReadAll(body)
	require.NoError(t, errors.Join(err, body.Close()))
	return string(text)
}

func TestCreateNeverReplaces(t *testing.T) {
	b := buckettest.Open(t)
	require.NoError(t, b.CheckConditionalWrites(t.Context()))
	for key, text := range map[string]string{"empty": "", "a b/é+%2F?.json": "small", "in-parts": strings.Repeat("0123456789", 600_000)} {
		has, err := b.Has(t.Context(), key)
		require.NoError(t, err)
		require.False(t, has)
		_, err = b.Open(t.Context(), key)
		require.ErrorIs(t, err, fs.ErrNotExist)

		require.NoError(t, b.Create(t.Context(), key, strings.NewReader(text)))
		require.ErrorIs(t, b.Create(t.Context(), key, strings.NewReader(text+"!")), fs.ErrExist, key)
		require.True(t, text == content(t, b, key), key)
		has, err = b.Has(t.Context(), key)
		require.NoError(t, err)
		require.True(t, has, key)

		require.NoError(t, b.Put(t.Context(), key, strings.NewReader("new")))
		require.Equal(t, "new", content(t, b, key))
		require.NoError(t, b.Remove(t.Context(), key))
		require.NoError(t, b.Remove(t.Context(), key))
	}
	require.NoError(t, b.Walk(t.Context(), "", func(o bucket.Object) error { return fmt.Errorf("%s is left", o.Key) }))
}

func TestOneOfManyCreatorsWins(t *testing.T) {
	b := buckettest.Open(t)
	const keys = 10
	var winners atomic.Int32
	var group errgroup.Group
	for i := range 3 * keys {
		group.Go(func() error {
			err := b.Create(t.Context(), fmt.Sprint(i/3), strings.NewReader("the same"))
			if err == nil {
				winners.Add(1)
			} else if !errors.Is(err, fs.ErrExist) {
				return err
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	require.EqualValues(t, keys, winners.Load())
}

func TestListsEveryPage(t *testing.T) {
	b := buckettest.Open(t)
	var group errgroup.Group
	group.SetLimit(8)
	keys := []string{"d/a/deep/x", "d/a-b", "dd/x"}
	for i := range 1005 {
		keys = append(keys, fmt.Sprintf("d/n%04d", i))
	}
	for _, key := range keys {
		group.Go(func() error { return b.Put(t.Context(), key, strings.NewReader("12")) })
	}
	require.NoError(t, group.Wait())
	require.Equal(t, int64(2*len(keys)), b.Traffic().BytesUp)

	names, err := b.Names(t.Context(), "d")
	require.NoError(t, err)
	require.Len(t, names, 1007)
	require.Equal(t, []string{"a", "a-b", "n0000"}, names[:3])
	names, err = b.Names(t.Context(), "")
	require.NoError(t, err)
	require.Equal(t, []string{"d", "dd"}, names)
	names, err = b.Names(t.Context(), "missing")
	require.NoError(t, err)
	require.Empty(t, names)

	var size int64
	require.NoError(t, b.Walk(t.Context(), "d", func(o bucket.Object) error {
		require.WithinDuration(t, time.Now(), o.ModTime, time.Hour)
		require.True(t, strings.HasPrefix(o.Key, "d/"))
		size += o.Size
		return nil
	}))
	require.EqualValues(t, 2*1007, size)
	require.EqualValues(t, len(keys), b.Traffic().Puts)
}

func TestURLs(t *testing.T) {
	url := buckettest.URL(t)
	for _, typed := range []string{url + "/", url + "//", "S3" + url[2:]} {
		b, err := bucket.Open(t.Context(), typed)
		require.NoError(t, err)
		require.Equal(t, url, b.URL())
	}
	for _, typed := range []string{"gs://labs/x", "https://labs/x", "s3:/labs/x", "s3://", "s3:///x", "s3://Labs", "s3://host:9000/labs", "s3://labs//x", "s3://labs/a/../b", "s3://labs/x?region=y", "s3://labs/x\n"} {
		require.True(t, bucket.IsURL(typed), typed)
		_, err := bucket.Open(t.Context(), typed)
		require.True(t, badinput.Is(err), typed)
		require.ErrorContains(t, err, "write s3://BUCKET/PREFIX")
	}
	for _, folder := range []string{".nightlab", "/srv/s3://x", "s3", "a:b"} {
		require.False(t, bucket.IsURL(folder), folder)
	}
}

func TestWrongSettingsNameTheFix(t *testing.T) {
	for _, c := range []struct{ variable, value, url, want string }{
		{"AWS_SECRET_ACCESS_KEY", "wrong", "s3://labs/x", "is denied"},
		{"AWS_ACCESS_KEY_ID", "", "s3://labs/x", "there are no keys"},
		{"AWS_PROFILE", "absent", "s3://labs/x", "check AWS_PROFILE"},
		{"AWS_REGION", "", "s3://absent/x", `there is no bucket "absent"`},
	} {
		t.Run(c.want, func(t *testing.T) {
			buckettest.URL(t)
			t.Setenv(c.variable, c.value)
			_, err := bucket.Open(t.Context(), c.url)
			require.ErrorContains(t, err, c.want)
			require.True(t, badinput.Is(err))
			require.NotErrorIs(t, err, fs.ErrNotExist)
		})
	}
}
