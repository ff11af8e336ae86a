package admin

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/goccy/go-json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
)

const (
	// A stream reads only forwards, so the log is read in spans, the newest first.
	firstSpan = 512
	maxSpan   = 32 << 10
	logBatch  = 512
)

// logged is an event without its attempt.
type logged struct {
	sequence uint64
	entry    store.Entry
	retryAt  time.Time
}

func (b *browser) eventType() flows.EventType {
	return map[Stage]flows.EventType{StageRetrying: flows.Retried, StageCompleted: flows.Completed, StageDiscarded: flows.Discarded}[b.stage]
}

func (b *browser) log(ctx context.Context) error {
	stream, err := b.admin.client.JS.Stream(ctx, b.admin.names.EventStream(b.eventType()))
	if err != nil {
		return err
	}
	held := stream.CachedInfo().State
	if b.at == 0 || b.at > held.LastSeq {
		b.at = held.LastSeq + 1
	}
	first := max(held.FirstSeq, 1)
	for span := uint64(firstSpan); b.at > first; span = min(2*span, maxSpan) {
		if b.late() {
			b.cut()
			return nil
		}
		from := b.at - min(span, b.at-first)
		found, err := b.readSpan(ctx, stream, from)
		if err != nil {
			return err
		}
		if more, err := b.takeNewest(ctx, found); !more {
			return err
		}
		b.at, b.looked = from, b.looked+int(span)
	}
	return nil
}

func (b *browser) takeNewest(ctx context.Context, found []logged) (more bool, err error) {
	for _, l := range slices.Backward(found) {
		item, current := summarize(b.stage, &l.entry), true
		if b.stage == StageRetrying {
			item.Due = l.retryAt
			if current, err = b.stillRetrying(ctx, l); err != nil {
				return false, err
			}
		}
		if !b.take(l.sequence, item, current) {
			return false, nil
		}
	}
	return true, nil
}

// stillRetrying reports whether nothing has followed a retry event.
func (b *browser) stillRetrying(ctx context.Context, l logged) (bool, error) {
	for _, t := range []flows.EventType{flows.Escalated, flows.Completed, flows.Waiting, flows.Retried} {
		m, err := b.admin.client.Last(ctx, b.admin.names.EventStream(t), b.admin.names.Event(t, l.entry.Key))
		if !errors.Is(err, broker.ErrNotFound) {
			return err == nil && t == flows.Retried && m.Seq == l.sequence, err
		}
	}
	return false, nil
}

// readSpan gives the selected events from a sequence up to b.at.
func (b *browser) readSpan(ctx context.Context, stream jetstream.Stream, from uint64) (found []logged, err error) {
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		FilterSubject: b.admin.names.Event(b.eventType(), b.pattern()),
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: from,
		AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true, Replicas: 1, InactiveThreshold: time.Minute,
	})
	if err != nil {
		return nil, err
	}
	defer stream.DeleteConsumer(context.WithoutCancel(ctx), consumer.CachedInfo().Name) //nolint:errcheck // else it expires
	for more := consumer.CachedInfo().NumPending > 0; more; {
		batch, err := consumer.FetchNoWait(logBatch)
		if err != nil {
			return nil, err
		}
		more = false
		for m := range batch.Messages() {
			meta, err := m.Metadata()
			if more = err == nil && meta.Sequence.Stream < b.at; !more {
				continue
			}
			if l, selected := b.decode(m.Data()); selected {
				l.sequence = meta.Sequence.Stream
				found = append(found, l)
			}
		}
		if err := errors.Join(batch.Error(), ctx.Err()); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (b *browser) decode(data []byte) (logged, bool) {
	var e Event
	// A failed redrive is a retry event too, but no attempt is due.
	if json.Unmarshal(data, &e) != nil || b.stage == StageRetrying && e.RetryAt.IsZero() {
		return logged{}, false
	}
	// The decoded texts are slices of the whole event, which they must not keep alive.
	own := strings.Clone
	k, err := store.ParseKey(e.About().String())
	l := logged{retryAt: e.RetryAt, entry: store.Entry{
		Key: k, StoredAt: e.At, Subject: own(e.Subject), Attempts: e.Attempts, Error: own(e.Error), Reason: flows.Reason(own(string(e.Reason))),
		CustomStatus: own(e.CustomStatus), ConversationID: own(e.ConversationID),
	}}
	if e.Attempt != nil {
		l.entry.History = []store.Attempt{*e.Attempt}
	}
	selected := err == nil && b.Matches(&l.entry)
	l.entry.History = nil
	return l, selected
}
