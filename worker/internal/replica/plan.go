package replica

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/layout"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// dispatched reports whether a flow's messages are copied to its queue. Otherwise
// its one receiver reads its own stream directly.
func dispatched(f *flows.Flow) bool {
	return f.Stream != "" || len(f.To) > 1 || f.Pick != nil || f.Order != nil
}

func (s *Settings) catalogEntry(f *flows.Flow, ownStream string) state.Flow {
	c := state.Flow{
		Name: f.Name, Stream: f.Stream, To: f.To, Buckets: []string{f.Store.Bucket},
		Dispatched: dispatched(f),
	}
	if c.Stream == "" {
		c.Stream = ownStream
	}
	for _, rule := range f.Notify {
		c.Notified, c.Notifies = append(c.Notified, rule.To), append(c.Notifies, rule.Events...)
	}
	c.Notified, c.Notifies = set(c.Notified), set(c.Notifies)
	c.Receivers = set(slices.Concat(c.To, c.Notified))
	if f.Pick != nil {
		c.Receivers = append(c.Receivers, store.NoReceiver)
	}
	c.Description, _ = json.Marshal(f.Describe(s.Config)) // plain data cannot fail
	return c
}

func set[T ~string](all []T) []T { return slices.Compact(slices.Sorted(slices.Values(all))) }

// used lists the receivers to which some flow sends messages.
func (s *Settings) used() (all []*flows.Receiver) {
	var names []string
	for _, f := range s.Config.Flows {
		names = append(names, f.To...)
	}
	for _, name := range set(names) {
		all = append(all, s.Config.Receivers[name])
	}
	return all
}

func (s *Settings) awaitsAcks() bool {
	return slices.ContainsFunc(s.used(), func(r *flows.Receiver) bool { return r.Ack == flows.AckApplication })
}

func (s *Settings) buckets() (all []string) {
	for _, f := range s.Config.Flows {
		all = append(all, f.Store.Bucket)
	}
	return set(all)
}

// streams lists the streams that a replica creates whatever else the server has,
// the state stream first.
func (s *Settings) streams(n layout.Names, js jetstream.JetStream) []jetstream.StreamConfig {
	all := n.Shared()
	for _, bucket := range s.buckets() {
		for _, c := range store.Open(js, store.Options{Bucket: bucket, Namespace: s.Namespace}).Streams() {
			if !slices.ContainsFunc(all, func(other jetstream.StreamConfig) bool { return other.Name == c.Name }) {
				all = append(all, c)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.Config.Flows)) {
		f := s.Config.Flows[name]
		if f.Stream == "" {
			all = append(all, n.Flow(f))
		}
		if dispatched(f) {
			all = append(all, n.Queue(name).Config())
		}
		if len(f.Notify) > 0 {
			all = append(all, n.NotifyQueue(name).Config())
		}
	}
	if s.awaitsAcks() {
		all = append(all, n.Acks())
	}
	return all
}
