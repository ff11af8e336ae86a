// Package metrics counts what a worker does. No label comes from message data.
package metrics

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/redrive-nats/redrive/flows"
)

// Metrics holds a worker's instruments.
type Metrics struct {
	attempts, escalations, refusals, badAcks *prometheus.CounterVec
	attemptTime, deliveryTime                *prometheus.HistogramVec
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

// Meter is the instruments of one flow and receiver, with their labels resolved.
type Meter struct {
	attempts                  map[flows.Outcome]prometheus.Counter
	escalations, refusals     prometheus.Counter
	attemptTime, deliveryTime prometheus.Observer
}

// Meter returns the instruments of a flow's receiver.
func (m *Metrics) Meter(flow, receiver string) *Meter {
	attempts := map[flows.Outcome]prometheus.Counter{}
	for _, o := range []flows.Outcome{flows.Delivered, flows.Deferred, flows.Transient, flows.Permanent} {
		attempts[o] = m.attempts.WithLabelValues(flow, receiver, o.String())
	}
	return &Meter{
		attempts:    attempts,
		escalations: m.escalations.WithLabelValues(flow, receiver), refusals: m.refusals.WithLabelValues(flow, receiver),
		attemptTime: m.attemptTime.WithLabelValues(flow, receiver), deliveryTime: m.deliveryTime.WithLabelValues(flow, receiver),
	}
}

// Attempted counts an attempt.
func (m *Meter) Attempted(o flows.Outcome, took time.Duration) {
	m.attempts[o].Inc()
	m.attemptTime.Observe(took.Seconds())
}

// Completed counts a message that is done for good.
func (m *Meter) Completed(published time.Time) {
	m.deliveryTime.Observe(time.Since(published).Seconds())
}

// Escalated counts a new entry.
func (m *Meter) Escalated() { m.escalations.Inc() }

// StoreRefused counts a failed write to the data store.
func (m *Meter) StoreRefused() { m.refusals.Inc() }
