package worker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.temporal.io/sdk/client"
	"golang.org/x/sync/singleflight"

	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/bucket"
)

const healthTimeout = 3 * time.Second

// monitor shows a worker to Prometheus and to health checks.
type monitor struct {
	serving  context.Context // ends when the drain begins
	post     Post
	server   *link
	registry *prometheus.Registry
	asking   singleflight.Group
	resting  atomic.Bool
}

func newMonitor(serving context.Context, post Post, server *link) *monitor {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	add.NewGauge(prometheus.GaugeOpts{Name: "nightlab_slots", Help: "How many trials this worker takes at once."}).Set(float64(post.Slots))
	count := func(opts prometheus.CounterOpts, label, value string, pick func(bucket.Traffic) int64) {
		opts.ConstLabels = prometheus.Labels{label: value}
		add.NewCounterFunc(opts, func() float64 { return float64(pick(post.Lab.Bucket.Traffic())) })
	}
	requests := prometheus.CounterOpts{Name: "nightlab_bucket_requests_total", Help: "Requests to the bucket, retries included."}
	count(requests, "kind", "get", func(t bucket.Traffic) int64 { return t.Gets })
	count(requests, "kind", "put", func(t bucket.Traffic) int64 { return t.Puts })
	count(requests, "kind", "list", func(t bucket.Traffic) int64 { return t.Lists })
	count(requests, "kind", "delete", func(t bucket.Traffic) int64 { return t.Deletes })
	bytes := prometheus.CounterOpts{Name: "nightlab_bucket_bytes_total", Help: "Bytes sent to and received from the bucket."}
	count(bytes, "direction", "up", func(t bucket.Traffic) int64 { return t.BytesUp })
	count(bytes, "direction", "down", func(t bucket.Traffic) int64 { return t.BytesDown })
	return &monitor{serving: serving, post: post, server: server, registry: registry}
}

func (m *monitor) listen() (stop func(), err error) {
	if m.post.Listen == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", m.post.Listen)
	if err != nil {
		return nil, badinput.Errorf("cannot listen on %s; give --listen a free HOST:PORT, such as 127.0.0.1:9464 (%w)", m.post.Listen, err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if err := m.health(r.Context()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	})
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }, nil
}

// health names no address or cause, since anyone who reaches the port may ask.
func (m *monitor) health(ctx context.Context) error {
	if m.serving.Err() != nil {
		return errors.New("draining")
	}
	if m.resting.Load() {
		return errors.New("waiting for the bucket, or for room on the disk")
	}
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	if _, err := m.server.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
		return errors.New("the Temporal server does not answer")
	}
	// The bucket retries for longer than a health check waits.
	select {
	case listed := <-m.asking.DoChan("", func() (any, error) { return m.post.Lab.Names() }):
		if listed.Err == nil {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("the bucket does not answer")
}
