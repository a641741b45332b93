package egress

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/hostlist"
)

// site is a server on loopback that counts its requests.
type site struct {
	scheme, port string
	requests     atomic.Int32
}

func eachSite(t *testing.T, test func(*testing.T, *site)) {
	for scheme, start := range map[string]func(http.Handler) *httptest.Server{"http": httptest.NewServer, "https": httptest.NewTLSServer} {
		t.Run(scheme, func(t *testing.T) {
			s := &site{scheme: scheme}
			server := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				s.requests.Add(1)
				_, _ = io.WriteString(w, "hello "+r.URL.RawQuery+r.Header.Get("Proxy-Authorization"))
			}))
			t.Cleanup(server.Close)
			s.port = server.URL[strings.LastIndex(server.URL, ":"):]
			test(t, s)
		})
	}
}

// rig is a proxy for which every name means loopback, and which has no upstream.
type rig struct {
	*Proxy
	refusals chan string
}

func newRig(allow ...string) rig {
	r := rig{refusals: make(chan string, 10)}
	r.Proxy = New(allow, func(host, why string) { r.refusals <- host + ": " + why })
	r.lookup = func(context.Context, string, string) ([]netip.Addr, error) {
		return []netip.Addr{netip.MustParseAddr("::ffff:127.0.0.1")}, nil
	}
	r.upstream = func(*url.URL) (*url.URL, error) { return nil, nil }
	return r
}

func (r rig) serve(t *testing.T) *url.URL {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { closeQuietly(listener) })
	go r.Serve(listener)
	return &url.URL{Scheme: "http", Host: listener.Addr().String()}
}

// get gives the body, or else the error.
func (r rig) get(t *testing.T, s *site, host string) string {
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(r.serve(t)), TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	reply, err := client.Get(s.scheme + "://" + host + s.port + "/?a;b")
	if err != nil {
		return err.Error()
	}
	body, err := io.ReadAll(reply.Body)
	require.NoError(t, errors.Join(err, reply.Body.Close()))
	return string(body)
}

func TestListedHostsAreReached(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		require.Equal(t, "hello a;b", newRig("127.0.0.1"+s.port).get(t, s, "127.0.0.1"))
		require.Equal(t, "hello a;b", newRig("*.registry.test"+s.port, "localhost"+s.port).get(t, s, "gems.registry.test"))
	})
}

func TestRefusalsSayWhyAndSendNothing(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		const unlisted, private = "it is not in allow_hosts", "it leads to the private address 127.0.0.1"
		for _, c := range []struct {
			allow     []string
			host, why string
		}{
			{[]string{"other.test" + s.port}, "registry.test", unlisted},
			{[]string{"registry.test", "localhost"}, "registry.test", unlisted},
			{[]string{"registry.test" + s.port}, "registry.test", private},
			{[]string{hostlist.All, "localhost"}, "registry.test", private},
			{[]string{hostlist.All}, "127.0.0.1", private},
		} {
			r := newRig(c.allow...)
			want := c.host + s.port + ": " + c.why
			require.Contains(t, r.get(t, s, c.host), want)
			require.Contains(t, <-r.refusals, want)
		}
		require.Zero(t, s.requests.Load())
	})
}

func TestTheHostsOwnProxyIsChained(t *testing.T) {
	eachSite(t, func(t *testing.T, s *site) {
		outer := newRig("registry.test"+s.port, "localhost"+s.port)
		gate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Proxy-Authorization") != "Basic bWU6cHc=" {
				w.WriteHeader(http.StatusProxyAuthRequired)
				return
			}
			outer.answer(w, r)
		}))
		defer gate.Close()
		r := newRig("registry.test" + s.port)
		r.upstream = func(*url.URL) (*url.URL, error) { return url.Parse(strings.Replace(gate.URL, "//", "//me:pw@", 1)) }
		require.Contains(t, r.get(t, s, "registry.test"), "private address")
		r.lookup = func(context.Context, string, string) ([]netip.Addr, error) { return nil, errors.New("no such host") }
		require.Equal(t, "hello a;b", r.get(t, s, "registry.test"))
	})
}

func TestWhichAddressesArePublic(t *testing.T) {
	for _, text := range []string{"127.0.0.2", "::1", "0.0.0.0", "::", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "fe80::1", "fd00::1", "100.64.0.1", "224.0.0.1", "64:ff9b::a00:1"} {
		require.False(t, isPublic(netip.MustParseAddr(text)), text)
	}
	for _, text := range []string{"203.0.113.5", "2001:db8::1", "64:ff9b::cb00:7105"} {
		require.True(t, isPublic(netip.MustParseAddr(text)), text)
	}
}
