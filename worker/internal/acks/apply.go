package acks

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/events"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/receivers/redact"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// The kinds of acknowledgment that are ignored, as the metrics name them.
const (
	unknownToken = "unknown_token"
	malformed    = "malformed"
	unmatched    = "unmatched"
	ambiguous    = "ambiguous"
)

// maxReports bounds a wait's record while its holder cannot look, as in a pause.
const maxReports = 16

// acknowledgment is a checked Body with what its token names.
type acknowledgment struct {
	Body
	key   store.Key
	round int
	at    time.Time
	// first means that it cannot have been applied before.
	first bool
}

// apply handles one acknowledgment. One that woke a message stays in its stream,
// and wakes it again, until the holder has acted: a wake is a core publish, and the
// delayed NAK that parks the message can overtake it.
func (k *Desk) apply(ctx context.Context, d *pull.Delivery) {
	token := d.Msg.Subject[strings.LastIndexByte(d.Msg.Subject, '.')+1:]
	a := acknowledgment{at: d.Published, first: d.First()}
	var err error
	if a.key, a.round, err = k.open(token); err != nil {
		k.refuse(unknownToken, err)
		d.Ack()
		return
	}
	if a.Body, err = parseBody(d.Msg.Data); err != nil {
		k.refuse(malformed, errors.New(k.clean(err.Error(), token)))
		d.Ack()
		return
	}
	if a.Detail = k.clean(a.Detail, token); a.Detail == "" && a.Status == state.Permanent {
		a.Detail = "the receiver reported a permanent failure"
	}
	again, err := k.record(ctx, a)
	for tries := 0; tries < 10 && errors.Is(err, broker.ErrConflict); tries++ {
		again, err = k.record(ctx, a)
	}
	if err != nil && !errors.Is(err, broker.ErrConflict) {
		k.Log.Warn().Err(err).Str("key", a.key.String()).Msg("cannot apply an acknowledgment yet")
	}
	if again || err != nil {
		d.Retry(min(max(time.Since(a.at), 150*time.Millisecond), 30*time.Second), false)
		return
	}
	d.Ack()
}

// record reports true if it woke the message.
func (k *Desk) record(ctx context.Context, a acknowledgment) (bool, error) {
	wait, err := state.Load[state.Wait](ctx, k.State, state.WaitKey(a.key))
	w := &wait.Value
	switch {
	case err != nil:
		return false, err
	case wait.Revision == 0 && a.Status == state.Positive:
		return false, k.late(ctx, a.key)
	case wait.Revision == 0, a.round != w.Round && a.Status != state.Positive:
		return false, nil
	case !w.Answered() && (a.first || a.Status != state.Transient || a.at.After(w.Reported)):
		a.Detail = redact.FromPrints(w.Prints).Text(a.Detail)
		a.applyTo(w)
		if err := state.SaveWait(ctx, wait); err != nil {
			return false, err
		}
	}
	if w.Sent == nil || time.Now().After(w.Deadline) || (!w.Answered() && len(w.Reports) == 0) {
		return false, nil // its holder is about to look, or has
	}
	return true, pull.Wake(k.State.Client, w.Wake)
}

func (a acknowledgment) applyTo(w *state.Wait) {
	w.Status, w.Detail = a.Status, a.Detail
	if a.Status != state.Transient {
		return
	}
	if until := a.at.Add(w.Timeout); w.Sent != nil && until.After(w.Deadline) {
		w.Deadline = until
	}
	w.Reports = append(w.Reports[max(len(w.Reports)+1-maxReports, 0):], state.Report{At: a.at, Detail: a.Detail})
	if a.at.After(w.Reported) {
		w.Reported = a.at
	}
}

// late removes the entry of a message that the receiver has processed after all.
// An entry that it refused for good stays.
func (k *Desk) late(ctx context.Context, key store.Key) error {
	f, e, bucket, err := k.entry(ctx, key)
	if e == nil || e.Reason == flows.ReasonAckNegative {
		return err
	}
	claim := k.State.Claim(key)
	if err := claim.Hold(ctx); err != nil {
		return err
	}
	defer claim.Release(ctx) //nolint:errcheck // it expires otherwise
	if err := bucket.Delete(ctx, e); err != nil {
		return err
	}
	if e.OrderKey != "" {
		q := queue.Queue{Queue: k.State.Names.Queue(key.Flow), Client: k.State.Client}
		_ = q.Wake(ctx, key.Receiver, e.OrderKey) // a blocked lane also looks by itself
	}
	completed := events.Of(flows.Completed, bucket.Bucket(), e)
	completed.Error, completed.Reason = "", ""
	return events.NewPublisher(k.State, f, bucket.Objects()).Publish(ctx, completed, events.MessageOf(e))
}

// entry finds a message's entry, or gives nil.
func (k *Desk) entry(ctx context.Context, key store.Key) (state.Flow, *store.Entry, *store.Store, error) {
	f, err := k.flow(ctx, key.Flow)
	if err != nil {
		return f, nil, nil, err
	}
	for _, name := range f.Buckets {
		if e, err := k.Store(name).Get(ctx, key); !errors.Is(err, store.ErrNotFound) {
			return f, e, k.Store(name), err
		}
	}
	return f, nil, nil, nil
}
