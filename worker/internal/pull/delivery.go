// Package pull takes messages from consumers and settles them. No other package
// acks or NAKs.
package pull

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/layout"
)

// Delivery is one message in this process's hands. The server is told that it
// is in progress until exactly one of Ack, Retry, Park, Release and Forget is called.
type Delivery struct {
	// Msg is nil once it is shelved or settled.
	Msg *nats.Msg
	// Reply is the subject that settles the message.
	Reply string
	// From is the consumer that sent it. Each time a source binds, it gets a new value.
	From *Binding
	// Count says how often the server has sent the message, from 1.
	Count uint64
	// Recounted means that the message is older than the consumer's counting, so
	// that it may have had deliveries which Count leaves out.
	Recounted bool
	// Seq and ConsumerSeq number the message in its stream and the delivery in its consumer.
	Seq, ConsumerSeq uint64
	// Published is when the stream stored it.
	Published time.Time
	// Plain means that nothing is on record about the message: it is new, or this
	// process saw its last delivery and said so in Retry.
	Plain bool

	source *Source
	size   int
	// renewed is when the server last heard of it, and lapsed whether it ever went
	// unheard for too long. The source's lock guards them.
	renewed time.Time
	lapsed  bool
	// The outbox's lock guards these.
	place uint64
	fate  fate
}

// parse reads the metadata in a reply subject, which is
// $JS.ACK.[domain.account.]stream.consumer.count.seq.consumerSeq.time.pending[...].
// It does what nats.Msg.Metadata does without allocating.
func parse(m *nats.Msg) (*Delivery, bool) {
	rest, ok := strings.CutPrefix(m.Reply, "$JS.ACK.")
	if !ok {
		return nil, false
	}
	names := 2
	if strings.Count(rest, ".") > 6 {
		names = 4
	}
	var numbers [4]uint64
	for i := -names; i < len(numbers); i++ {
		var token string
		token, rest, _ = strings.Cut(rest, ".")
		if i >= 0 {
			var err error
			if numbers[i], err = strconv.ParseUint(token, 10, 63); err != nil {
				return nil, false
			}
		}
	}
	return &Delivery{
		Msg: m, Reply: m.Reply, Count: numbers[0], Seq: numbers[1], ConsumerSeq: numbers[2],
		Published: time.Unix(0, int64(numbers[3])), Plain: numbers[0] == 1, size: m.Size(),
	}, true
}

// First reports whether no one can have had the message before.
func (d *Delivery) First() bool { return d.Count == 1 && !d.Recounted }

// Release hands the message back, to be delivered again at once.
func (d *Delivery) Release() {
	// Let go first: the redelivery must not be dropped as a duplicate.
	d.Forget()
	d.source.keeper.send(d.Reply, nakBody)
}

// Retry brings the message back after a delay, on time. plain is what the next
// delivery's Plain will be if it comes to this process.
func (d *Delivery) Retry(after time.Duration, plain bool) {
	d.Forget()
	after = max(after, 0) // the keeper takes a time long past for one that the server has seen to
	d.source.keeper.delay(&delayed{source: d.source, reply: d.Reply, seq: d.Seq, count: d.Count, plain: plain, due: time.Now().Add(after), nudge: true})
}

// Park brings the message back after about the delay, or when Wake is called.
// Unlike Retry it costs no memory meanwhile.
func (d *Delivery) Park(after time.Duration) {
	d.Forget()
	d.source.keeper.delay(&delayed{source: d.source, reply: d.Reply, seq: d.Seq, due: time.Now().Add(after)})
}

// Forget lets go without a word. The message comes back after the ack wait.
func (d *Delivery) Forget() {
	d.source.release(d)
	d.vacate()
	d.source.settle(d, letGo)
}

// Shelve keeps the delivery but frees its payload and its place in the window.
func (d *Delivery) Shelve() { d.vacate() }

func (d *Delivery) vacate() {
	if d.Msg != nil {
		d.Msg = nil
		d.source.window.give(d.size)
	}
}

// Stale reports whether the server may have given the message to someone else,
// because this process was stopped or cut off for about the ack wait.
func (d *Delivery) Stale(now time.Time) bool {
	d.source.mu.Lock()
	defer d.source.mu.Unlock()
	return d.staleAt(now)
}

func (d *Delivery) staleAt(now time.Time) bool {
	return d.lapsed || now.Sub(d.renewed) > layout.AckWait-time.Second
}

// Reach returns once a read of the stream sees all up to this message.
func (d *Delivery) Reach(ctx context.Context) error {
	if cluster := d.From.Cluster; cluster == nil || len(cluster.Replicas) == 0 {
		return nil
	}
	return d.source.keeper.client.Reach(ctx, d.From.Stream, d.Seq)
}

// Wake brings back at once the message that was parked under a reply subject.
func Wake(c *broker.Client, reply string) error { return c.NC.Publish(reply, nakBody) }

// Gone reports whether the message under a reply subject has certainly left its stream.
func Gone(ctx context.Context, c *broker.Client, reply string) bool {
	d, ok := parse(&nats.Msg{Reply: reply})
	if !ok {
		return false
	}
	tokens := strings.Split(reply, ".")
	stream := tokens[2]
	if len(tokens) > 9 {
		stream = tokens[4]
	}
	m, err := c.Next(ctx, stream, ">", d.Seq)
	if errors.Is(err, broker.ErrNotFound) {
		if c.Reach(ctx, stream, d.Seq) != nil {
			return false
		}
		m, err = c.Next(ctx, stream, ">", d.Seq)
	}
	return errors.Is(err, broker.ErrNotFound) || err == nil && m.Seq != d.Seq
}

var (
	ackBody      = []byte("+ACK")
	nakBody      = []byte("-NAK")
	progressBody = []byte("+WPI")
)
