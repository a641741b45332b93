package bucket

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// stallLimit is how long a request may go without progress. Its total time has no limit, since files can be large.
const stallLimit = 20 * time.Second

var errStalled = errors.New("the server stopped answering")

// Traffic counts requests, retries included, and the bytes in their bodies.
type Traffic struct {
	Gets, Puts, Lists, Deletes int64
	BytesUp, BytesDown         int64
}

// Traffic is what this Bucket has sent and received so far.
func (b *Bucket) Traffic() Traffic {
	b.meter.mu.Lock()
	defer b.meter.mu.Unlock()
	return b.meter.traffic
}

// meter is an HTTP client that counts requests, and ends those that stall.
type meter struct {
	client aws.HTTPClient
	stall  time.Duration

	mu      sync.Mutex
	traffic Traffic
}

func (m *meter) add(counter *int64, amount int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	*counter += int64(amount)
}

func (m *meter) counterOf(request *http.Request) *int64 {
	switch {
	case request.Method == http.MethodPut || request.Method == http.MethodPost:
		return &m.traffic.Puts
	case request.Method == http.MethodDelete:
		return &m.traffic.Deletes
	case request.URL.Query().Has("list-type"):
		return &m.traffic.Lists
	}
	return &m.traffic.Gets
}

// Do sends one request.
func (m *meter) Do(request *http.Request) (*http.Response, error) {
	m.add(m.counterOf(request), 1)
	ctx, cancel := context.WithCancelCause(request.Context())
	stallTimer := time.AfterFunc(m.stall, func() { cancel(errStalled) })
	defer stallTimer.Stop()
	request = request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		request.Body = upload{request.Body, m, stallTimer}
	}
	response, err := m.client.Do(request)
	if err != nil {
		cancel(nil)
		return nil, err
	}
	response.Body = download{response.Body, m, stallTimer, cancel}
	return response, nil
}

type upload struct {
	io.ReadCloser
	meter      *meter
	stallTimer *time.Timer
}

func (u upload) Read(p []byte) (int, error) {
	n, err := u.ReadCloser.Read(p)
	u.stallTimer.Reset(u.meter.stall)
	u.meter.add(&u.meter.traffic.BytesUp, n)
	return n, err
}

// download checks for a stall only during a read, since a slow reader is not the server's fault.
type download struct {
	body       io.ReadCloser
	meter      *meter
	stallTimer *time.Timer
	cancel     context.CancelCauseFunc
}

func (d download) Read(p []byte) (int, error) {
	d.stallTimer.Reset(d.meter.stall)
	defer d.stallTimer.Stop()
	n, err := d.body.Read(p)
	d.meter.add(&d.meter.traffic.BytesDown, n)
	return n, err
}

func (d download) Close() error {
	defer d.cancel(nil)
	return d.body.Close()
}
