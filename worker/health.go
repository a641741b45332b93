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

	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/bucket"
)

const healthTimeout = 3 * time.Second

// monitor shows a worker to Prometheus and to health checks.
type monitor struct {
	serving  context.Context // ends when the drain begins
	config   Config
	server   *server
	registry *prometheus.Registry
	waiting  atomic.Bool
}

func newMonitor(serving context.Context, config Config, from *server) *monitor {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	add.NewGauge(prometheus.GaugeOpts{Name: "nightlab_slots", Help: "How many trials this worker takes at once."}).Set(float64(config.Slots))
	count := func(opts prometheus.CounterOpts, label, value string, pick func(bucket.Traffic) int64) {
		opts.ConstLabels = prometheus.Labels{label: value}
		add.NewCounterFunc(opts, func() float64 { return float64(pick(config.Lab.Bucket.Traffic())) })
	}
	requests := prometheus.CounterOpts{Name: "nightlab_bucket_requests_total", Help: "Requests to the bucket, retries included."}
	count(requests, "kind", "get", func(t bucket.Traffic) int64 { return t.Gets })
	count(requests, "kind", "put", func(t bucket.Traffic) int64 { return t.Puts })
	count(requests, "kind", "list", func(t bucket.Traffic) int64 { return t.Lists })
	count(requests, "kind", "delete", func(t bucket.Traffic) int64 { return t.Deletes })
	bytes := prometheus.CounterOpts{Name: "nightlab_bucket_bytes_total", Help: "Bytes sent to and received from the bucket."}
	count(bytes, "direction", "up", func(t bucket.Traffic) int64 { return t.BytesUp })
	count(bytes, "direction", "down", func(t bucket.Traffic) int64 { return t.BytesDown })
	return &monitor{serving: serving, config: config, server: from, registry: registry}
}

func (m *monitor) listen() (stop func(), err error) {
	if m.config.Listen == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", m.config.Listen)
	if err != nil {
		return nil, badinput.Errorf("cannot listen on %s; give --listen a free HOST:PORT, such as 127.0.0.1:9464 (%w)", m.config.Listen, err)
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
	web := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = web.Serve(listener) }()
	return func() { _ = web.Close() }, nil
}

// health names no address or cause, since anyone who reaches the port may ask.
func (m *monitor) health(ctx context.Context) error {
	if m.serving.Err() != nil {
		return errors.New("draining")
	}
	if m.waiting.Load() {
		return errors.New("waiting for the bucket, or for room on the disk")
	}
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	if _, err := m.server.CheckHealth(ctx, &client.CheckHealthRequest{}); err != nil {
		return errors.New("the Temporal server does not answer")
	}
	if _, err := m.config.Lab.WithContext(ctx).Names(); err != nil {
		return errors.New("the bucket does not answer")
	}
	return nil
}
