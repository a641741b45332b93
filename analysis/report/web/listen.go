package web

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// Serve answers at an address until ctx ends. Once it listens, it tells ready where to point a browser.
func (s Site) Serve(ctx context.Context, address string, ready func(url string) error) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return badinput.Errorf("cannot serve there: %w; give --addr a free HOST:PORT, such as 127.0.0.1:0", err)
	}
	token := rand.Text()
	entry, err := entrance(listener.Addr().(*net.TCPAddr), token)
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

// entrance gives the URL to open.
func entrance(at *net.TCPAddr, token string) (entry string, err error) {
	host := at.IP.String()
	if at.IP.IsUnspecified() {
		host, err = os.Hostname()
	}
	u := url.URL{Scheme: "http", Host: net.JoinHostPort(host, strconv.Itoa(at.Port)), Path: labPage, RawQuery: "token=" + token}
	return u.String(), err
}
