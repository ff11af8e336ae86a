package dispatch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/pull"
)

// stored is a message of the source, whether it was pulled or read.
type stored struct {
	*nats.Msg
	seq       uint64
	published time.Time
	// again means that a worker may have tried it, when the flow was not dispatched.
	again bool
}

// link is what a delivery proves about the next one.
type link struct {
	from             *pull.Binding
	seq, consumerSeq uint64
}

// follows reports whether nothing that the consumer reads lies between the
// sequence after and a delivery. Two first deliveries in a row prove that.
func (l link) follows(after uint64, d *pull.Delivery) bool {
	return d.Seq == after+1 || (l.from == d.From && l.seq == after && d.Count == 1 && d.ConsumerSeq == l.consumerSeq+1)
}

// gapless returns up to a round of the messages after the position, with none
// left out. What another replica holds, or a crash took, is read from the stream.
func (d *Dispatcher) gapless(ctx context.Context, from *pull.Binding, held []*pull.Delivery) ([]*item, error) {
	items := make([]*item, 0, len(held))
	gaps := newGaps(d.queue.Client, from)
	reach := sync.OnceValue(func() error { return held[len(held)-1].Reach(ctx) })
	after := d.at.Through
	for _, delivery := range held {
		var err error
		if delivery.Seq > after && !d.last.follows(after, delivery) {
			if err = reach(); err != nil {
				return nil, err
			}
			if items, err = d.fill(ctx, gaps, items, after, delivery.Seq); err != nil || gaps.cut {
				return items, err
			}
		}
		if delivery.Seq > after {
			m := stored{Msg: delivery.Msg, seq: delivery.Seq, published: delivery.Published, again: delivery.Count > 1}
			if items, err = d.take(ctx, items, &m); err != nil {
				return nil, err
			}
			after = delivery.Seq
		}
		if delivery.Count == 1 {
			d.last = link{delivery.From, delivery.Seq, delivery.ConsumerSeq}
		}
	}
	return items, nil
}

// fill adds the stream's messages between two sequences, and sets gaps.cut if
// the round is full first.
func (d *Dispatcher) fill(ctx context.Context, g *gaps, items []*item, after, before uint64) ([]*item, error) {
	for {
		m, err := g.next(ctx, after+1)
		if err != nil || m == nil || m.Seq >= before {
			return items, err
		}
		if g.cut = len(items) >= d.round || g.bytes >= roundBytes; g.cut {
			return items, nil
		}
		msg := &nats.Msg{Subject: m.Subject, Data: m.Data}
		if len(m.Header) > 0 {
			msg.Header, _ = nats.DecodeHeadersMsg(m.Header) // as in a delivery, a broken block gives none
		}
		if items, err = d.take(ctx, items, &stored{Msg: msg, seq: m.Seq, published: m.Time, again: true}); err != nil {
			return nil, err
		}
		after, g.bytes = m.Seq, g.bytes+len(m.Data)
	}
}

func (d *Dispatcher) take(ctx context.Context, items []*item, m *stored) ([]*item, error) {
	if d.at.isAhead(m.seq) {
		return append(items, &item{seq: m.seq, copied: true}), nil
	}
	it, err := d.router.open(ctx, m)
	return append(items, it), err
}

// gaps reads, from the leader, the messages that a consumer's filters select.
type gaps struct {
	client *broker.Client
	stream string
	// ahead is each filter's next message as far as it is known; nil is none.
	ahead map[string]*broker.Stored
	bytes int
	cut   bool
}

// newGaps is good up to what the stream's leader has stored by its first read.
func newGaps(c *broker.Client, from *pull.Binding) *gaps {
	g := &gaps{client: c, stream: from.Stream, ahead: map[string]*broker.Stored{}}
	for _, filter := range pull.Filters(from) {
		g.ahead[filter] = &broker.Stored{}
	}
	return g
}

func (g *gaps) next(ctx context.Context, from uint64) (first *broker.Stored, err error) {
	for filter, m := range g.ahead {
		if m != nil && m.Seq < from {
			if m, err = g.client.Next(ctx, g.stream, filter, from); err != nil && !errors.Is(err, broker.ErrNotFound) {
				return nil, err
			}
			g.ahead[filter] = m
		}
		if m != nil && (first == nil || m.Seq < first.Seq) {
			first = m
		}
	}
	return first, nil
}
