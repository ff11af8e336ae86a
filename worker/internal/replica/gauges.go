package replica

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/redrive-nats/redrive/worker/admin"
)

// scrapePatience is well under Prometheus's default timeout of 10 s.
const scrapePatience = 3 * time.Second

type row = admin.ReceiverStatus

type gauge struct {
	desc  *prometheus.Desc
	value func(*row) float64
}

func newGauge(name, help string, value func(*row) float64) gauge {
	return gauge{prometheus.NewDesc("redrive_"+name, help, []string{"flow", "receiver"}, nil), value}
}

func count(name, help string, n func(*row) int) gauge {
	return newGauge(name, help, func(r *row) float64 { return float64(n(r)) })
}

func flag(name, help string, set func(*row) bool) gauge {
	return newGauge(name, help, func(r *row) float64 { return number(set(r)) })
}

func number(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

func oldestAge(r *row) float64 {
	if r.Oldest.IsZero() {
		return 0
	}
	return max(time.Since(r.Oldest), 0).Seconds()
}

// gauges shows the state in NATS, which it reads only for a scrape. Every
// replica shows the same values.
type gauges struct {
	lookout  *admin.Lookout
	each     []gauge
	readable *prometheus.Desc
}

// newGauges makes no call.
func newGauges(a *admin.Admin) *gauges {
	return &gauges{
		lookout:  a.Lookout(),
		readable: prometheus.NewDesc("redrive_status_readable", "1 if this scrape could read the state in NATS. If 0, the other gauges are absent.", nil, nil),
		each: []gauge{
			count("backlog_messages", "Messages that have not been tried yet.", func(r *row) int { return r.Backlog }),
			count("retrying_messages", "Messages that wait for their next attempt.", (*row).Retrying),
			count("awaiting_ack_messages", "Messages that await an application acknowledgment.", func(r *row) int { return r.Waiting }),
			count("held_messages", "Messages behind a blocked order key.", func(r *row) int { return r.Held }),
			count("blocked_keys", "Order keys that an entry blocks.", func(r *row) int { return r.BlockedKeys }),
			count("entries", "Entries in the data store.", func(r *row) int { return r.Stored }),
			newGauge("oldest_entry_age_seconds", "Time since the oldest entry was stored, or 0.", oldestAge),
			count("replicas", "Live replicas that send to the receiver.", func(r *row) int { return r.Replicas }),
			flag("breaker_open", "1 during an outage of the receiver.", func(r *row) bool { return r.Outage }),
			flag("paused", "1 while the flow is paused.", func(r *row) bool { return r.Paused }),
			flag("at_ceiling", "1 while so many messages are in progress that no new one starts.", func(r *row) bool { return r.AtCeiling }),
		},
	}
}

// Describe implements prometheus.Collector.
func (g *gauges) Describe(out chan<- *prometheus.Desc) {
	out <- g.readable
	for _, x := range g.each {
		out <- x.desc
	}
}

// Collect implements prometheus.Collector.
func (g *gauges) Collect(out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapePatience)
	defer cancel()
	status, err := g.lookout.Status(ctx)
	out <- prometheus.MustNewConstMetric(g.readable, prometheus.GaugeValue, number(err == nil))
	if err != nil {
		return
	}
	for _, r := range status.Receivers {
		for _, x := range g.each {
			out <- prometheus.MustNewConstMetric(x.desc, prometheus.GaugeValue, x.value(r), r.Flow, r.Receiver)
		}
	}
}
