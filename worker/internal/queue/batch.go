package queue

import (
	"context"
	"crypto/rand"
	"strconv"

	"github.com/nats-io/nats.go"
)

const (
	// maxBatch is the server's default limit on messages in an atomic batch.
	maxBatch      = 1000
	maxBatchBytes = 8 << 20

	// A worker reads a whole segment for each retry of a message in it.
	maxSegment      = 256
	maxSegmentBytes = 128 << 10
)

// Batch collects copies, to store all of them or none.
type Batch struct {
	queue *Queue
	parts []*part
	// open is the last segment of each lane, by receiver and order key.
	open  map[[2]string]*part
	bytes int
	// messages is an upper bound of the stream messages that parts become.
	messages int
}

// part is an unordered copy if lane is empty, else a segment.
type part struct {
	receiver, lane string
	data           []byte
	count          int
	ticket         bool
}

// Batch starts an empty batch.
func (q *Queue) Batch() *Batch { return &Batch{queue: q, open: map[[2]string]*part{}} }

// Fits reports whether that many more copies can be added.
func (b *Batch) Fits(copies int) bool {
	return b.messages+3*copies < maxBatch && b.bytes < maxBatchBytes
}

// Bytes is the size of the copies.
func (b *Batch) Bytes() int { return b.bytes }

// Add appends a copy to the receiver's work, or to the lane of its order key.
func (b *Batch) Add(ctx context.Context, receiver string, m *Message) error {
	data, err := b.queue.Encode(ctx, receiver, *m)
	if err != nil {
		return err
	}
	b.bytes += len(data)
	if m.OrderKey == "" {
		b.parts = append(b.parts, &part{receiver: receiver, data: data, count: 1})
		b.messages++
		return nil
	}
	lane := [2]string{receiver, m.OrderKey}
	last := b.open[lane]
	if last != nil && last.count < maxSegment && len(last.data)+len(data) <= min(maxSegmentBytes, b.queue.room()) {
		last.data = append(last.data, data...)
		last.count++
		return nil
	}
	b.open[lane] = &part{receiver: receiver, lane: Hash(m.OrderKey), data: data, count: 1, ticket: last == nil}
	b.parts = append(b.parts, b.open[lane])
	b.messages += 3
	return nil
}

// Commit stores the copies and then last, which may be nil or carry a guard,
// as one atomic batch. It returns the sequence of the final message.
func (b *Batch) Commit(ctx context.Context, last *nats.Msg) (uint64, error) {
	msgs := b.build()
	if last != nil {
		msgs = append(msgs, last)
	}
	if len(msgs) == 0 {
		return 0, nil
	}
	final := msgs[len(msgs)-1]
	if len(msgs) > 1 {
		id := []string{rand.Text()}
		for i, m := range msgs {
			if m.Header == nil {
				m.Header = make(nats.Header, 2)
			}
			m.Header["Nats-Batch-Id"], m.Header["Nats-Batch-Sequence"] = id, []string{strconv.Itoa(i + 1)}
			if m == final {
				m.Header.Set("Nats-Batch-Commit", "1")
			} else if err := b.queue.Client.NC.PublishMsg(m); err != nil {
				return 0, err
			}
		}
	}
	return b.queue.Client.Publish(ctx, final)
}

// build puts the tickets after all segments, so that none finds its lane empty.
func (b *Batch) build() []*nats.Msg {
	q := b.queue
	msgs := make([]*nats.Msg, 0, b.messages+1)
	var tickets []*nats.Msg
	for _, p := range b.parts {
		if p.lane == "" {
			msgs = append(msgs, &nats.Msg{Subject: q.Copies(p.receiver), Data: p.data})
			continue
		}
		msgs = append(msgs, &nats.Msg{Subject: q.Lane(p.receiver, p.lane), Data: p.data})
		if p.count > 1 {
			msgs = append(msgs, &nats.Msg{Subject: q.Tally(p.receiver, p.lane, strconv.Itoa(p.count-1))})
		}
		if p.ticket {
			tickets = append(tickets, q.ticket(p.receiver, Ticket{Lane: p.lane}))
		}
	}
	return append(msgs, tickets...)
}
