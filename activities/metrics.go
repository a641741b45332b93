package activities

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics counts what a worker does.
type Metrics struct {
	busy             prometheus.Gauge
	left, recorded   *prometheus.CounterVec
	tickets          prometheus.Histogram
	replies, dollars prometheus.Counter
}

// NewMetrics registers a worker's metrics.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	add := promauto.With(registry)
	return &Metrics{
		busy: add.NewGauge(prometheus.GaugeOpts{Name: "nightlab_slots_busy", Help: "Slots in use."}),
		left: add.NewCounterVec(prometheus.CounterOpts{
			Name: "nightlab_trials_left_total", Help: "Trials that left this worker, by reason.",
		}, []string{"why"}),
		recorded: add.NewCounterVec(prometheus.CounterOpts{
			Name: "nightlab_trials_recorded_total", Help: "Trials that this worker recorded, by outcome.",
		}, []string{"outcome"}),
		tickets: add.NewHistogram(prometheus.HistogramOpts{
			Name: "nightlab_ticket_seconds", Help: "Time that this worker spent on a ticket that it graded.", Buckets: prometheus.ExponentialBuckets(1, 3, 9),
		}),
		replies: add.NewCounter(prometheus.CounterOpts{Name: "nightlab_model_replies_total", Help: "Replies from models."}),
		dollars: add.NewCounter(prometheus.CounterOpts{Name: "nightlab_model_dollars_total", Help: "The cost of the replies whose cost is known."}),
	}
}

func (m *Metrics) spend(dollars float64) {
	m.replies.Inc()
	m.dollars.Add(dollars)
}
