package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/internal/hostlist"
)

const (
	dialTimeout = 15 * time.Second
	// Behind a proxy, outside names often resolve only there.
	lookupTimeoutBehindProxy = 2 * time.Second
)

// notPublic is what netip takes for global, but leads into a provider's network or to IPv4 addresses.
var notPublic = []netip.Prefix{
	netip.MustParsePrefix("0.0.0.0/8"), netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("192.0.0.0/24"),
	netip.MustParsePrefix("198.18.0.0/15"), netip.MustParsePrefix("240.0.0.0/4"), netip.MustParsePrefix("::/96"),
	netip.MustParsePrefix("64:ff9b:1::/48"), netip.MustParsePrefix("2002::/16"), netip.MustParsePrefix("fec0::/10"),
}

var nat64 = netip.MustParsePrefix("64:ff9b::/96")

func isPublic(addr netip.Addr) bool {
	if nat64.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() && !slices.ContainsFunc(notPublic, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// refusal is an error that says why the policy forbids a target.
type refusal string

func (r refusal) Error() string { return string(r) }

// route is a permitted way to a target.
type route struct {
	target   hostlist.Target
	addrs    []netip.Addr // dialled as they were checked, so that a second look-up cannot differ
	upstream *url.URL     // the host's own proxy, if it serves this target
}

func (p *Proxy) route(ctx context.Context, scheme string, target hostlist.Target) (r route, err error) {
	if !p.allow.Allows(target) {
		return r, refusal("it is not in allow_hosts")
	}
	r.target = target
	if r.upstream, err = p.upstream(&url.URL{Scheme: scheme, Host: target.String()}); err != nil {
		return r, errors.New("the address of the host's own proxy is not valid") // err may quote a password
	}
	found, err := p.addresses(ctx, target, r.upstream != nil)
	if len(found) == 0 {
		return r, err
	}
	for _, addr := range found {
		addr = addr.Unmap()
		if named := (hostlist.Target{Addr: addr, Port: target.Port}); isPublic(addr) || p.allow.Names(named) {
			r.addrs = append(r.addrs, addr)
		} else {
			err = refusal(fmt.Sprintf("it leads to the private address %s, which is not in allow_hosts itself", named))
		}
	}
	// An upstream proxy picks among the addresses by itself, so all must be permitted.
	if len(r.addrs) > 0 && r.upstream == nil {
		return r, nil
	}
	return r, err
}

func (p *Proxy) addresses(ctx context.Context, target hostlist.Target, behindProxy bool) ([]netip.Addr, error) {
	if target.Name == "" {
		return []netip.Addr{target.Addr}, nil
	}
	if !behindProxy {
		return p.lookup(ctx, "ip", target.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeoutBehindProxy)
	defer cancel()
	found, _ := p.lookup(ctx, "ip", target.Name) // what fails here is left to the proxy
	return found, nil
}

func (r route) dial(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if r.upstream != nil {
		return r.tunnel(ctx)
	}
	failures := fmt.Errorf("no address of %s answers", r.target)
	for _, addr := range r.addrs {
		dialer := net.Dialer{Timeout: dialTimeout / time.Duration(min(len(r.addrs), 5))}
		conn, err := dialer.DialContext(ctx, "tcp", netip.AddrPortFrom(addr, r.target.Port).String())
		if err == nil {
			return conn, nil
		}
		failures = errors.Join(failures, err)
	}
	return nil, failures
}

// tunnel asks the host's own proxy for a connection.
func (r route) tunnel(ctx context.Context) (conn net.Conn, err error) {
	address := func(port string) string {
		return net.JoinHostPort(r.upstream.Hostname(), cmp.Or(r.upstream.Port(), port))
	}
	switch r.upstream.Scheme {
	case "http":
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", address("80"))
	case "https":
		conn, err = new(tls.Dialer).DialContext(ctx, "tcp", address("443"))
	default:
		err = errors.New("only http and https proxies can be chained")
	}
	if err == nil {
		defer context.AfterFunc(ctx, func() { closeQuietly(conn) })()
		var replies *bufio.Reader
		if replies, err = r.askToConnect(conn); err == nil {
			return bufferedConn{Conn: conn, buffered: replies}, nil
		}
		closeQuietly(conn)
	}
	return nil, fmt.Errorf("the host's own proxy: %w", err)
}

func (r route) askToConnect(conn net.Conn) (*bufio.Reader, error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: r.target.String()}, Host: r.target.String(), Header: http.Header{}}
	if user := r.upstream.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	replies := bufio.NewReader(conn)
	reply, err := http.ReadResponse(replies, request) //nolint:bodyclose // the body is the tunnel
	if err == nil && reply.StatusCode != http.StatusOK {
		err = errors.New("it answered " + reply.Status)
	}
	return replies, err
}
