package metrics

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/redrive-nats/redrive/flows"
)

// Meter is the instruments of one flow and receiver, with their labels resolved.
// Its methods take no lock and allocate nothing.
type Meter struct {
	flow, receiver            string
	attempts                  [flows.Permanent + 1]prometheus.Counter
	escalations, refusals     prometheus.Counter
	attemptTime, deliveryTime prometheus.Observer
	// These count since the last report.
	completed, failed, escalated atomic.Uint64
}

// Meter returns the instruments of a flow's receiver. Call it before the worker runs.
func (m *Metrics) Meter(flow, receiver string) *Meter {
	meter := &Meter{
		flow: flow, receiver: receiver,
		escalations: m.escalations.WithLabelValues(flow, receiver), refusals: m.refusals.WithLabelValues(flow, receiver),
		attemptTime: m.attemptTime.WithLabelValues(flow, receiver), deliveryTime: m.deliveryTime.WithLabelValues(flow, receiver),
	}
	for o := range meter.attempts {
		meter.attempts[o] = m.attempts.WithLabelValues(flow, receiver, flows.Outcome(o).String())
	}
	m.meters = append(m.meters, meter)
	return meter
}

// Attempted counts an attempt.
func (m *Meter) Attempted(o flows.Outcome, took time.Duration) {
	m.attempts[o].Inc()
	m.attemptTime.Observe(took.Seconds())
	if o == flows.Transient || o == flows.Permanent {
		m.failed.Add(1)
	}
}

// Completed counts a message that is done for good.
func (m *Meter) Completed(published time.Time) {
	m.completed.Add(1)
	// The server's clock, which stamped the message, may be ahead of this one.
	m.deliveryTime.Observe(max(time.Since(published), 0).Seconds())
}

// Escalated counts a new entry.
func (m *Meter) Escalated() {
	m.escalations.Inc()
	m.escalated.Add(1)
}

// StoreRefused counts a failed write to the data store.
func (m *Meter) StoreRefused() { m.refusals.Inc() }
