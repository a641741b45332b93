package web

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"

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
		if admit(w, r, token) {
			s.serve(w, r)
		}
	})
}

// admit answers a request itself unless it may see a page.
func admit(w http.ResponseWriter, r *http.Request, token string) bool {
	isToken := func(text string) bool {
		return text != "" && subtle.ConstantTimeCompare([]byte(text), []byte(token)) == 1
	}
	host := url.URL{Host: r.Host}
	// Cookies do not tell ports apart, so the name does.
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
	b.live = true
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
		body, err = render(at, "problem", func(address) (page[string], error) {
			return page[string]{Title: http.StatusText(status), Body: problem.Error()}, nil
		})
	}
	if err == nil {
		err = frame{Live: true, Pages: []rendered{body}}.write(w)
	}
	if err != nil {
		panic(http.ErrAbortHandler) // the reader has left, or must not take half a page for a whole one
	}
}
