// Package egress is the only way out of a sandbox: a proxy in the harness that
// reaches the hosts on a list and refuses all others.
package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/nightlab-dev/nightlab/internal/hostlist"
)

// maxConnections keeps one sandbox from using up the harness's descriptors. More wait their turn.
const maxConnections = 256

// silent discards the HTTP server's messages, which are about clients that disconnect.
var silent = log.New(io.Discard, "", 0)

// Proxy serves one sandbox.
type Proxy struct {
	allow    hostlist.List
	refused  func(host, why string)
	lookup   func(ctx context.Context, network, name string) ([]netip.Addr, error)
	upstream func(*url.URL) (*url.URL, error)
}

// New makes a proxy that chains through the host's own, if it has one. It calls
// refused, from any goroutine, before a client learns of a refusal.
func New(allow hostlist.List, refused func(host, why string)) *Proxy {
	return &Proxy{allow: allow, refused: refused, lookup: net.DefaultResolver.LookupNetIP, upstream: httpproxy.FromEnvironment().ProxyFunc()}
}

// Variables point programs at a proxy, for all but the sandbox's own services.
// Programs differ in which case they read.
func Variables(proxy net.Addr) []string {
	address, own := "http://"+proxy.String(), "localhost,127.0.0.1,::1,0.0.0.0,sandbox"
	env := []string{"NODE_USE_ENV_PROXY=1"}
	for _, pair := range [][2]string{{"http_proxy", address}, {"https_proxy", address}, {"all_proxy", address}, {"no_proxy", own}} {
		env = append(env, pair[0]+"="+pair[1], strings.ToUpper(pair[0])+"="+pair[1])
	}
	return env
}

// Serve answers proxy requests until the listener closes, and then ends those in progress.
func (p *Proxy) Serve(listener net.Listener) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	server := &http.Server{
		Handler: http.HandlerFunc(p.answer), ReadHeaderTimeout: time.Minute, IdleTimeout: time.Minute, ErrorLog: silent,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer closeQuietly(server)
	_ = server.Serve(limit(listener)) // it always ends with the listener's error
}

// Forward joins each connection to one target, until the listener closes.
func (p *Proxy) Forward(listener net.Listener, target hostlist.Target) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	for listener = limit(listener); ; {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer closeQuietly(client)
			if to, err := p.route(ctx, "https", target); err == nil {
				if server, err := to.dial(ctx); err == nil {
					relay(ctx, client, server)
				}
			}
		}()
	}
}

func (p *Proxy) answer(w http.ResponseWriter, r *http.Request) {
	scheme, port, serve := "http", uint16(80), forwardRequest
	if r.Method == http.MethodConnect {
		scheme, port, serve = "https", 443, connect
	} else if r.URL.Scheme != "http" {
		http.Error(w, "nightlab's proxy takes CONNECT, and requests for http:// addresses", http.StatusBadRequest)
		return
	}
	target, err := hostlist.ParseTarget(r.URL.Host, port)
	if err != nil {
		p.refuse(w, fmt.Sprintf("%.80q", r.URL.Host), err.Error())
		return
	}
	to, err := p.route(r.Context(), scheme, target)
	if why, ok := errors.AsType[refusal](err); ok {
		p.refuse(w, target.String(), string(why))
	} else if err != nil {
		unreachable(w, r, err)
	} else {
		serve(w, r, to)
	}
}

// refuse puts the reason in the status line too, which is all that many clients show.
func (p *Proxy) refuse(w http.ResponseWriter, host, why string) {
	p.refused(host, why)
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer closeQuietly(conn)
	text := Explain(host, why)
	_, _ = fmt.Fprintf(conn, "HTTP/1.1 403 %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%[1]s\n", text, len(text)+1)
}

// Explain gives the text of a refusal, for whoever made the request.
func Explain(host, why string) string { return "The sandbox refused " + host + ": " + why }

func unreachable(w http.ResponseWriter, _ *http.Request, err error) {
	http.Error(w, "nightlab's proxy could not connect: "+err.Error(), http.StatusBadGateway)
}

func connect(w http.ResponseWriter, r *http.Request, to route) {
	server, err := to.dial(r.Context())
	if err != nil {
		unreachable(w, r, err)
		return
	}
	defer closeQuietly(server)
	client, buffers, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer closeQuietly(client)
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err == nil {
		relay(r.Context(), bufferedConn{Conn: client, buffered: buffers.Reader}, server)
	}
}

// forwardRequest makes one plain request. A redirect goes back to the client, whose next request is checked like any other.
func forwardRequest(w http.ResponseWriter, r *http.Request, to route) {
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true}
	if to.upstream != nil {
		transport.Proxy = http.ProxyURL(to.upstream)
	} else {
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return to.dial(ctx) }
	}
	keepQuery := func(request *httputil.ProxyRequest) { request.Out.URL.RawQuery = request.In.URL.RawQuery }
	(&httputil.ReverseProxy{Rewrite: keepQuery, Transport: transport, ErrorHandler: unreachable, ErrorLog: silent}).ServeHTTP(w, r)
}
