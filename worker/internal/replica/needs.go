package replica

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/layout"
)

// Needs is what a configuration needs in NATS.
type Needs struct {
	Streams   []Stream   `json:"streams"`
	Consumers []Consumer `json:"consumers"`
	// Buckets lists the KV buckets and then the object store.
	Buckets   []string `json:"buckets"`
	Publish   []string `json:"publish"`
	Subscribe []string `json:"subscribe"`
}

// Stream is a stream that a worker uses.
type Stream struct {
	Name     string   `json:"name"`
	Subjects []string `json:"subjects"`
	// Existing means that the user provides it.
	Existing bool `json:"existing,omitempty"`
}

// Consumer is a durable consumer that a worker creates.
type Consumer struct {
	Stream string `json:"stream"`
	Name   string `json:"name"`
}

// Needs lists the resources and permissions. It takes the correlate subjects for
// ones that no stream has yet.
func (s *Settings) Needs(inboxPrefix string) Needs {
	n := layout.For(s.Namespace)
	offline, _ := jetstream.New(&nats.Conn{}) // cannot fail without options, and is never called
	needs := Needs{Buckets: append(s.buckets(), s.Namespace+"_payloads")}
	for _, c := range s.streams(n, offline) {
		needs.Streams = append(needs.Streams, Stream{Name: c.Name, Subjects: c.Subjects})
	}
	consume := func(c layout.Consumer) { needs.Consumers = append(needs.Consumers, Consumer{c.Stream, c.Role + "-*"}) }
	for _, f := range s.Config.Flows {
		if !slices.ContainsFunc(needs.Streams, func(known Stream) bool { return known.Name == cmp.Or(f.Stream, n.FlowStream(f.Name)) }) {
			needs.Streams = append(needs.Streams, Stream{Name: f.Stream, Subjects: f.Subjects, Existing: true})
		}
		for _, c := range s.consumers(n, f) {
			consume(c)
		}
	}
	for _, r := range s.used() {
		if r.Correlate != nil {
			needs.Streams = append(needs.Streams, Stream{Name: n.RepliesStream(r.Name), Subjects: r.Correlate.Subjects})
			consume(n.ReplyConsumer(r.Name, n.RepliesStream(r.Name), nil))
		}
	}
	if s.awaitsAcks() {
		consume(n.AckConsumer())
	}
	slices.SortFunc(needs.Streams, func(a, b Stream) int { return strings.Compare(a.Name, b.Name) })
	slices.SortFunc(needs.Consumers, func(a, b Consumer) int { return strings.Compare(a.Stream+" "+a.Name, b.Stream+" "+b.Name) })
	needs.Publish, needs.Subscribe = s.permissions(n, needs.Streams, cmp.Or(inboxPrefix, "_INBOX")+".>")
	return needs
}

func (s *Settings) consumers(n layout.Names, f *flows.Flow) []layout.Consumer {
	entry := s.catalogEntry(f, n.FlowStream(f.Name))
	all := []layout.Consumer{n.FlowConsumer(f.Name, entry.Stream, nil)}
	for _, receiver := range entry.Receivers {
		all = append(all, n.TicketConsumer(f.Name, receiver))
		if entry.Dispatched && (receiver == store.NoReceiver || slices.Contains(f.To, receiver)) {
			all = append(all, n.Queue(f.Name).WorkConsumer(receiver))
		}
		if slices.Contains(entry.Notified, receiver) {
			all = append(all, n.NotifyQueue(f.Name).WorkConsumer(receiver))
		}
	}
	if len(f.Notify) > 0 {
		all = append(all, n.NotifyQueue(f.Name).NoticeConsumer())
	}
	return all
}
