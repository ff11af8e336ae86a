package replica

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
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

func (s *Settings) permissions(n layout.Names, streams []Stream, inbox string) (publish, subscribe []string) {
	api := broker.APIPrefix(s.Domain)
	// Replicas answer each other's roll call on the caller's inbox.
	publish = []string{s.Namespace + ".>", inbox, api + "INFO", api + "STREAM.NAMES", api + "STREAM.LIST"}
	// A worker also drains and counts what an earlier flow file left behind.
	streams = append(slices.Clip(streams), Stream{Name: n.AckStream()})
	for name := range s.Config.Flows {
		streams = append(streams, Stream{Name: n.FlowStream(name)}, Stream{Name: n.Queue(name).Stream}, Stream{Name: n.NotifyQueue(name).Stream})
	}
	for _, stream := range streams {
		operations := []string{"STREAM.INFO.%", "STREAM.MSG.GET.%", "CONSUMER.NAMES.%", "CONSUMER.INFO.%.*", "CONSUMER.CREATE.%.>", "CONSUMER.MSG.NEXT.%.*"}
		if !stream.Existing {
			operations = append(operations, "STREAM.CREATE.%", "STREAM.UPDATE.%", "STREAM.MSG.DELETE.%", "STREAM.PURGE.%",
				"DIRECT.GET.%", "DIRECT.GET.%.>", "CONSUMER.DELETE.%.*")
		}
		for _, operation := range operations {
			publish = append(publish, api+strings.Replace(operation, "%", stream.Name, 1))
		}
		// The server has two forms of ack and flow control subject.
		for _, kind := range []string{"$JS.ACK.", "$JS.FC."} {
			publish = append(publish, kind+stream.Name+".>", kind+"*.*."+stream.Name+".>")
		}
	}
	for _, bucket := range s.buckets() {
		if publish = append(publish, "$KV."+bucket+".>"); s.Domain != "" {
			publish = append(publish, api+"$KV."+bucket+".>")
		}
	}
	// A server inside the domain strips it from a subject before it checks permissions.
	for _, subject := range publish {
		if operation, ok := strings.CutPrefix(subject, api); ok && !strings.HasPrefix(operation, "$KV.") {
			publish = append(publish, broker.APIPrefix("")+operation)
		}
	}
	publish = append(publish, "$O."+s.Namespace+"_payloads.>")
	for _, r := range s.Config.Receivers {
		if r.NATS != nil {
			publish = append(publish, cmp.Or(r.NATS.Request, r.NATS.Publish).Pattern())
		}
	}
	return set(publish), set([]string{inbox, n.Peers("*")})
}
