package web

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// Handler serves the lab's pages to those who have the token, and changes nothing.
// Loopback needs the token too, since every user of the machine can reach it.
func (s Site) Handler(token string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy":      policy + "; frame-ancestors 'none'",
			"X-Frame-Options":              "DENY",
			"X-Content-Type-Options":       "nosniff",
			"Cross-Origin-Resource-Policy": "same-origin",
			"Cross-Origin-Opener-Policy":   "same-origin",
			"Referrer-Policy":              "no-referrer",
			"Cache-Control":                "no-store",
		} {
			w.Header().Set(name, value)
		}
		if authorize(w, r, token) {
			s.serve(w, r)
		}
	})
}

// authorize reports whether the request may see a page. If not, it has already been answered.
func authorize(w http.ResponseWriter, r *http.Request, token string) bool {
	isToken := func(text string) bool {
		return text != "" && subtle.ConstantTimeCompare([]byte(text), []byte(token)) == 1
	}
	host := url.URL{Host: r.Host}
	// Browsers share cookies between a host's ports, so the name includes the port.
	cookieName := "nightlab" + host.Port()
	cookie, noCookie := r.Cookie(cookieName)
	switch {
	case r.Method != http.MethodGet:
		w.Header().Set("Allow", http.MethodGet)
		http.Error(w, "These pages can only be read.", http.StatusMethodNotAllowed)
	case fetchedByAnotherSite(r):
		http.Error(w, "Other sites may not load these pages.", http.StatusForbidden)
	case isToken(r.URL.Query().Get("token")):
		http.SetCookie(w, &http.Cookie{Name: cookieName, Value: token, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
		http.Redirect(w, r, labPage, http.StatusSeeOther)
	case noCookie == nil && isToken(cookie.Value):
		return true
	default:
		http.Error(w, "Use the address that nightlab serve printed, with its token.", http.StatusUnauthorized)
	}
	return false
}

func fetchedByAnotherSite(r *http.Request) bool {
	return strings.HasSuffix(r.Header.Get("Sec-Fetch-Site"), "-site") && r.Header.Get("Sec-Fetch-Dest") != "document"
}

func (s Site) serve(w http.ResponseWriter, r *http.Request) {
	b := s.newBuilder(address.url)
	b.request = r
	var body rendered
	at, err := parseAddress(r.URL)
	if err == nil {
		body, err = b.build(at)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if problem := err; problem != nil {
		status := http.StatusInternalServerError
		if badinput.Is(problem) {
			status = http.StatusNotFound
		}
		w.WriteHeader(status)
		body, err = renderPage(at, "problem", func(address) (page[string], error) {
			return page[string]{Title: http.StatusText(status), Body: problem.Error()}, nil
		})
	}
	if err == nil {
		err = frame{Live: true, Pages: []rendered{body}}.write(w)
	}
	if err != nil {
		panic(http.ErrAbortHandler) // drop the connection, so that half a page cannot pass for a whole one
	}
}

// Serve answers at an address until ctx ends. Once it listens, it calls ready with the URL to open.
func (s Site) Serve(ctx context.Context, address string, ready func(url string) error) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return badinput.Errorf("cannot serve there: %w; give --addr a free HOST:PORT, such as 127.0.0.1:0", err)
	}
	token := rand.Text()
	entry, err := loginURL(listener.Addr().(*net.TCPAddr), token)
	if err == nil {
		err = ready(entry)
	}
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	server := &http.Server{Handler: s.Handler(token), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// loginURL is the front page, with the token.
func loginURL(at *net.TCPAddr, token string) (entry string, err error) {
	host := at.IP.String()
	if at.IP.IsUnspecified() {
		host, err = os.Hostname()
	}
	u := url.URL{Scheme: "http", Host: net.JoinHostPort(host, strconv.Itoa(at.Port)), Path: labPage, RawQuery: "token=" + token}
	return u.String(), err
}
