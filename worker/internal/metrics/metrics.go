// Package metrics counts what a worker does. No label comes from message data.
package metrics

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/redrive-nats/redrive/worker/internal/metrics/activity"
)

// Metrics holds a worker's instruments.
type Metrics struct {
	attempts, escalations, refusals, badAcks *prometheus.CounterVec
	attemptTime, deliveryTime                *prometheus.HistogramVec

	meters []*Meter
	// unsent is a report that may not have reached NATS.
	unsent *activity.Report
}

// New returns instruments that no registry shows yet.
func New() *Metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "redrive", Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets int) *prometheus.HistogramVec {
		opts := prometheus.HistogramOpts{Namespace: "redrive", Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 4, buckets)}
		return prometheus.NewHistogramVec(opts, []string{"flow", "receiver"})
	}
	return &Metrics{
		attempts:     counter("attempts_total", "Attempts, by outcome.", "flow", "receiver", "outcome"),
		escalations:  counter("escalations_total", "Messages that entered the data store.", "flow", "receiver"),
		refusals:     counter("store_write_failures_total", "Writes that the data store refused.", "flow", "receiver"),
		badAcks:      counter("acks_ignored_total", "Acknowledgments and replies that changed nothing, by cause.", "cause"),
		attemptTime:  histogram("attempt_duration_seconds", "Time of one attempt.", 9),
		deliveryTime: histogram("delivery_duration_seconds", "Time from publish to completion.", 14),
	}
}

// Register shows the instruments in a registry.
func (m *Metrics) Register(r prometheus.Registerer) (err error) {
	for _, c := range []prometheus.Collector{m.attempts, m.escalations, m.refusals, m.badAcks, m.attemptTime, m.deliveryTime} {
		err = errors.Join(err, r.Register(c))
	}
	return err
}

// BadAck counts an acknowledgment that was ignored.
func (m *Metrics) BadAck(cause string) { m.badAcks.WithLabelValues(cause).Inc() }
