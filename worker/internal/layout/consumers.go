package layout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	// AckWait is how long a silent worker keeps a message. It must never change:
	// the server stores each NAK delay relative to it.
	AckWait = 10 * time.Second

	// MaxWaiting is the ceiling of messages that one consumer has running or
	// waiting for a retry or an acknowledgment. At the ceiling no new message is
	// delivered. The server scans them all on a timer, and twice as many saturate it.
	MaxWaiting = 500_000
)

// Consumer describes a durable pull consumer.
//
// Its name is Role plus the creation time of the stream. The server matches an
// ack on consumer name and sequence alone, so with a fixed name a late ack would
// remove an unrelated message from a recreated stream.
type Consumer struct {
	Stream  string
	Role    string
	Filters []string

	inMemory bool
	metadata map[string]string
}

// FlowConsumer reads a flow's own stream, or the existing one that it names.
func (n Names) FlowConsumer(flow, stream string, subjects []string) Consumer {
	c := Consumer{Stream: stream, Role: n.Namespace() + "_flow_" + flow}
	if stream != n.FlowStream(flow) {
		c.Filters = subjects
	}
	return c
}

// TicketConsumer reads one receiver's redrive tickets.
func (n Names) TicketConsumer(flow, receiver string) Consumer {
	// Names may hold "_" and "-" but not "=", so two pairs never share a role.
	return Consumer{Stream: n.TicketStream(), Role: flow + "=" + receiver, Filters: []string{n.Tickets(flow, receiver) + ">"}}
}

// AckConsumer reads all application acknowledgments.
func (n Names) AckConsumer() Consumer { return Consumer{Stream: n.AckStream(), Role: "acks"} }

// ReplyConsumer reads a receiver's correlate subjects from a stream.
func (n Names) ReplyConsumer(receiver, stream string, subjects []string) Consumer {
	c := Consumer{Stream: stream, Role: n.Namespace() + "_replies_" + receiver}
	if stream != n.RepliesStream(receiver) {
		c.Filters = subjects
	}
	return c
}

// WorkConsumer reads one receiver's copies and lane tickets.
func (q Queue) WorkConsumer(receiver string) Consumer {
	return Consumer{Stream: q.Stream, Role: "to_" + receiver, Filters: []string{q.work(receiver) + "*"}}
}

// NoticeConsumer reads the events that await the throttle.
func (q Queue) NoticeConsumer() Consumer {
	return Consumer{Stream: q.Stream, Role: "notices", Filters: []string{q.Notices()}}
}

// Is reports whether a consumer of the stream, by its name, is this one.
func (c Consumer) Is(name string) bool {
	i := strings.LastIndexByte(name, '-')
	return i >= 0 && name[:i] == c.Role
}

// Find returns the consumer's state, or jetstream.ErrConsumerNotFound.
func (c Consumer) Find(ctx context.Context, s jetstream.Stream) (*jetstream.ConsumerInfo, error) {
	found, err := s.Consumer(ctx, c.Name(s))
	if errors.Is(err, jetstream.ErrConsumerNotFound) {
		// A stream restored from a backup can have a new creation time.
		names := s.ConsumerNames(ctx)
		var ours []string
		for name := range names.Name() {
			if c.Is(name) {
				ours = append(ours, name)
			}
		}
		if names.Err() != nil {
			return nil, names.Err()
		}
		if len(ours) > 0 {
			found, err = s.Consumer(ctx, slices.Min(ours))
		}
	}
	if err != nil {
		return nil, err
	}
	return found.CachedInfo(), nil
}

// Ensure returns the consumer, which it creates if absent. A new one starts at
// the sequence that start gives; nil or zero is the stream's beginning.
func (c Consumer) Ensure(ctx context.Context, s jetstream.Stream, start func() (uint64, error)) (*jetstream.ConsumerInfo, error) {
	info, err := c.Find(ctx, s)
	if !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return info, err
	}
	// No BackOff, which distorts NAK delays, and no MaxDeliver, at which a
	// message would stay in the stream unseen.
	config := jetstream.ConsumerConfig{
		Durable: c.Name(s), AckPolicy: jetstream.AckExplicitPolicy, AckWait: AckWait,
		MaxDeliver: -1, MaxAckPending: MaxWaiting, FilterSubjects: c.Filters,
		MemoryStorage: c.inMemory, Metadata: c.metadata,
	}
	if limit := s.CachedInfo().Config.ConsumerLimits.MaxAckPending; limit > 0 {
		config.MaxAckPending = min(limit, MaxWaiting)
	}
	if start != nil {
		if config.OptStartSeq, err = start(); err != nil {
			return nil, err
		}
		if config.OptStartSeq > 0 {
			config.DeliverPolicy = jetstream.DeliverByStartSequencePolicy
		}
	}
	created, err := s.CreateConsumer(ctx, config)
	if errors.Is(err, jetstream.ErrConsumerExists) {
		return c.Find(ctx, s)
	}
	if err != nil {
		return nil, fmt.Errorf("create a consumer on the stream %s: %w", c.Stream, err)
	}
	return created.CachedInfo(), nil
}

// Refilter gives an existing consumer this one's filters, if they differ.
func (c Consumer) Refilter(ctx context.Context, s jetstream.Stream, info *jetstream.ConsumerInfo) (*jetstream.ConsumerInfo, error) {
	config := info.Config
	if sameSubjects(config.FilterSubjects, c.Filters) {
		return info, nil
	}
	config.FilterSubject, config.FilterSubjects = "", c.Filters
	updated, err := s.UpdateConsumer(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("change the subjects of the consumer %s on the stream %s: %w", info.Name, c.Stream, err)
	}
	return updated.CachedInfo(), nil
}

// Name is what the consumer is called if it is created on s.
func (c Consumer) Name(s jetstream.Stream) string {
	return c.Role + "-" + strconv.FormatInt(s.CachedInfo().Created.UnixMicro(), 36)
}

func sameSubjects(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
