package bucket_test

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/bucket/buckettest"
)

// fault answers one request in place of the real server.
type fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// behindProxy opens a bucket through a proxy, which applies each fault that it is sent to one request.
func behindProxy(t *testing.T) (*bucket.Bucket, chan<- fault) {
	location := buckettest.URL(t)
	endpoint, err := url.Parse(os.Getenv("AWS_ENDPOINT_URL"))
	require.NoError(t, err)
	faults, server := make(chan fault, 64), httputil.NewSingleHostReverseProxy(endpoint)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case apply := <-faults:
			apply(w, r, server)
		default:
			server.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)
	t.Setenv("AWS_ENDPOINT_URL", proxy.URL)
	b, err := bucket.Open(t.Context(), location)
	require.NoError(t, err)
	return b, faults
}

func refusal(status int, code string) fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		http.Error(w, fmt.Sprintf("<Error><Code>%s</Code></Error>", code), status)
	}
}

func lostAnswer(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func TestCreateKnowsItsOwnWrite(t *testing.T) {
	b, faults := behindProxy(t)
	faults <- refusal(http.StatusConflict, "ConditionalRequestConflict")
	faults <- refusal(http.StatusServiceUnavailable, "SlowDown")
	faults <- lostAnswer
	require.NoError(t, b.Create(t.Context(), "k", strings.NewReader("same")))
	faults <- lostAnswer
	require.ErrorIs(t, b.Create(t.Context(), "k", strings.NewReader("same")), fs.ErrExist)
}

func TestDownloadGoesOnAfterAStall(t *testing.T) {
	b, faults := behindProxy(t)
	require.NoError(t, b.Put(t.Context(), "k", strings.NewReader("first half, second half")))
	b.Hurry(time.Minute, 500*time.Millisecond)
	faults <- func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }
	faults <- func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		whole := httptest.NewRecorder()
		server.ServeHTTP(whole, r)
		w.Header().Set("Content-Length", whole.Header().Get("Content-Length"))
		w.Header().Set("ETag", whole.Header().Get("ETag"))
		_, _ = w.Write(whole.Body.Next(10))
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}
	require.Equal(t, "first half, second half", content(t, b, "k"))
}

func TestFailureIsNeverAbsence(t *testing.T) {
	b, faults := behindProxy(t)
	for _, refuse := range []fault{refusal(404, "NoSuchBucket"), refusal(403, "AccessDenied"), refusal(404, ""), refusal(301, "PermanentRedirect")} {
		faults <- refuse
		_, err := b.Has(t.Context(), "k")
		require.True(t, badinput.Is(err), err)
		faults <- refuse
		_, err = b.Open(t.Context(), "k")
		require.True(t, badinput.Is(err), err)
		require.NotErrorIs(t, err, fs.ErrNotExist)
	}
	for range cap(faults) {
		faults <- func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }
	}
	b.Hurry(200*time.Millisecond, time.Second)
	_, err := b.Has(t.Context(), "k")
	require.ErrorIs(t, err, bucket.ErrUnreachable)
	_, err = bucket.Open(t.Context(), b.URL())
	require.ErrorIs(t, err, bucket.ErrUnreachable)
}

func TestServerThatOverwritesIsRefused(t *testing.T) {
	b, faults := behindProxy(t)
	for range 2 {
		faults <- refusal(http.StatusOK, "")
	}
	require.ErrorContains(t, b.CheckConditionalWrites(t.Context()), "ignores If-None-Match")
}

func TestACallToASilentServerEndsWithItsContext(t *testing.T) {
	b, faults := behindProxy(t)
	for name, call := range map[string]func(context.Context) error{
		"Open":   func(ctx context.Context) error { _, err := bucket.Open(ctx, b.URL()); return err },
		"read":   func(ctx context.Context) error { _, err := b.Open(ctx, "k"); return err },
		"Has":    func(ctx context.Context) error { _, err := b.Has(ctx, "k"); return err },
		"Names":  func(ctx context.Context) error { _, err := b.Names(ctx, ""); return err },
		"Put":    func(ctx context.Context) error { return b.Put(ctx, "k", strings.NewReader("text")) },
		"Create": func(ctx context.Context) error { return b.Create(ctx, "k", strings.NewReader("text")) },
		"Remove": func(ctx context.Context) error { return b.Remove(ctx, "k") },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		cancelled := make(chan time.Time, 1)
		faults <- func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
			_, _ = io.Copy(io.Discard, r.Body) // or the server would not notice that the client has left
			cancelled <- time.Now()
			cancel()
			<-r.Context().Done()
		}
		err := call(ctx)
		require.ErrorIs(t, err, context.Canceled, name)
		require.ErrorIs(t, err, bucket.ErrUnreachable, name)
		require.Less(t, time.Since(<-cancelled), 2*time.Second, name)
	}
}

func TestAStalledDownloadEndsWithItsContext(t *testing.T) {
	b, faults := behindProxy(t)
	faults <- func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Content-Length", "100")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}
	ctx, cancel := context.WithCancel(t.Context())
	body, err := b.Open(ctx, "k")
	require.NoError(t, err)
	began := time.Now()
	time.AfterFunc(50*time.Millisecond, cancel)
	_, err = io.ReadAll(body)
	require.ErrorIs(t, err, context.Canceled)
	require.Less(t, time.Since(began), 2*time.Second)
	require.NoError(t, body.Close())
}
