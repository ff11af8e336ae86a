package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// cursor pulls batches from a consumer of its own. It pulls on a core
// subscription, which shows the server's word that nothing is left, and keeps
// one pull ahead of its reader.
type cursor struct {
	stream   *stream
	consumer string
	// pending is the number of records that matched when the cursor was opened.
	pending int
	// maxBytes bounds a batch.
	maxBytes int

	sub       *nats.Subscription
	inbox     chan *nats.Msg
	asked     int
	delivered uint64
	batch     []record
}

const (
	// Batches start small, for readers that want only the first few records.
	firstBatch = 64
	maxBatch   = 2048
	batchBytes = 2 << 20
	// silence is how a lost consumer shows: the server does not answer its pulls.
	silence = 5 * time.Second
)

func (s *stream) openCursor(ctx context.Context, filter string, after uint64, headersOnly bool) (*cursor, error) {
	consumer, err := s.js.CreateConsumer(ctx, s.name, jetstream.ConsumerConfig{
		FilterSubject:     filter,
		DeliverPolicy:     jetstream.DeliverByStartSequencePolicy,
		OptStartSeq:       after + 1,
		AckPolicy:         jetstream.AckNonePolicy,
		HeadersOnly:       headersOnly,
		MemoryStorage:     true,
		Replicas:          1,
		InactiveThreshold: time.Minute,
	})
	if err != nil {
		return nil, err
	}
	info := consumer.CachedInfo()
	return &cursor{stream: s, consumer: info.Name, pending: int(info.NumPending), maxBytes: batchBytes + int(s.js.Conn().MaxPayload())}, nil
}

// close does not wait: if the request is lost, the consumer expires.
func (c *cursor) close() {
	nc := c.stream.js.Conn()
	if c.sub != nil {
		_ = c.sub.Unsubscribe()
	}
	_ = nc.PublishRequest(c.stream.api.Prefix+"CONSUMER.DELETE."+c.stream.name+"."+c.consumer, nc.NewInbox(), nil)
}

// next gives a batch that is valid until the next call, and whether more may follow.
func (c *cursor) next(ctx context.Context) (batch []record, more bool, err error) {
	if c.sub == nil {
		if err := c.start(); err != nil {
			return nil, false, err
		}
	}
	if more, err = c.collect(ctx); err == nil && more {
		err = c.pull(min(c.asked*4, maxBatch))
	}
	return c.batch, more, err
}

func (c *cursor) start() (err error) {
	nc := c.stream.js.Conn()
	c.inbox = make(chan *nats.Msg, maxBatch+8)
	if c.sub, err = nc.ChanSubscribe(nc.NewInbox(), c.inbox); err != nil {
		return err
	}
	return c.pull(firstBatch)
}

func (c *cursor) pull(count int) error {
	nc := c.stream.js.Conn()
	c.asked = count
	request := fmt.Appendf(nil, `{"batch":%d,"max_bytes":%d,"no_wait":true}`, count, c.maxBytes)
	return nc.PublishRequest(c.stream.api.Prefix+"CONSUMER.MSG.NEXT."+c.stream.name+"."+c.consumer, c.sub.Subject, request)
}

func (c *cursor) collect(ctx context.Context) (more bool, err error) {
	c.batch = c.batch[:0]
	// A pull whose bytes are used up exactly ends without a word from the server.
	for room := c.maxBytes; len(c.batch) < c.asked && room > 0; {
		m, err := c.receive(ctx)
		if err != nil {
			return false, err
		}
		if m.Reply != "" {
			if err := c.keep(m); err != nil {
				return false, err
			}
			room -= m.Size()
			continue
		}
		switch status, description := m.Header.Get("Status"), m.Header.Get("Description"); {
		case description == "Batch Completed":
			// It trails the previous batch.
		case status == "404", status == "408":
			return false, nil
		case status == "409" && len(c.batch) > 0:
			return true, nil
		default:
			return false, fmt.Errorf("pull: %s %s", status, description)
		}
	}
	return true, ctx.Err()
}

func (c *cursor) receive(ctx context.Context) (*nats.Msg, error) {
	select {
	case m := <-c.inbox:
		return m, nil
	default:
	}
	select {
	case m := <-c.inbox:
		return m, nil
	case <-time.After(silence):
		return nil, nats.ErrTimeout
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (c *cursor) keep(m *nats.Msg) error {
	meta, err := m.Metadata()
	if err != nil {
		return err
	}
	if c.delivered++; meta.Sequence.Consumer != c.delivered {
		return errors.New("a record was lost on the way")
	}
	c.batch = append(c.batch, newRecord(m.Subject, meta.Sequence.Stream, meta.Timestamp, m.Header, m.Data))
	return nil
}
