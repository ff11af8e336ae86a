package acks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

const (
	// lateFor is how long after its timeout a reply can still find a message.
	lateFor = 30 * 24 * time.Hour
	// maxSenders bounds the record of a value that very many messages share.
	maxSenders = 100
	// earlySlack allows for clocks when a reply seems older than its message.
	earlySlack = 2 * time.Second
)

// senders lists the messages that were sent with one correlation value.
type senders struct {
	Keys []store.Key `json:"keys"`
	// More means that some are not listed.
	More bool `json:"more,omitempty"`
}

func sendersKey(receiver, match string) string { return "match." + receiver + "." + match }

// Expect lets replies find a wait that has a correlation value.
func (k *Desk) Expect(ctx context.Context, key store.Key, w *state.Wait) error {
	return k.editSenders(ctx, key, w, func(s *senders) {
		if len(s.Keys) >= maxSenders && !s.More {
			s.Keys = slices.DeleteFunc(s.Keys, func(other store.Key) bool {
				wait, err := state.Load[state.Wait](ctx, k.State, state.WaitKey(other))
				return err == nil && wait.Revision == 0
			})
		}
		switch {
		case slices.Contains(s.Keys, key):
		case len(s.Keys) < maxSenders:
			s.Keys = append(s.Keys, key)
		default:
			s.More = true
		}
	})
}

// Forget undoes Expect for a completed message.
func (k *Desk) Forget(ctx context.Context, key store.Key, w *state.Wait) error {
	return k.editSenders(ctx, key, w, func(s *senders) {
		s.Keys = slices.DeleteFunc(s.Keys, func(other store.Key) bool { return other == key })
	})
}

func (k *Desk) editSenders(ctx context.Context, key store.Key, w *state.Wait, edit func(*senders)) error {
	for w.Match != "" {
		r, err := state.Load[senders](ctx, k.State, sendersKey(key.Receiver, w.Match))
		if err != nil {
			return err
		}
		if edit(&r.Value); len(r.Value.Keys) == 0 {
			err = r.Remove(ctx)
		} else {
			err = r.SaveFor(ctx, w.Timeout+lateFor)
		}
		if !errors.Is(err, broker.ErrConflict) {
			return err
		}
	}
	return nil
}

// translate turns a business message into the acknowledgment of the one message it answers.
func (k *Desk) translate(ctx context.Context, r *flows.Receiver, d *pull.Delivery) {
	scope := flows.Scope{Receiver: r.Name, Subject: d.Msg.Subject, Header: d.Msg.Header, Data: d.Msg.Data}
	value, err := r.Correlate.Reply.Text(&scope)
	var status string
	if err == nil {
		status, err = r.Correlate.StatusOf(&scope)
	}
	if err != nil {
		k.refuse(malformed, fmt.Errorf("a reply on %s: %w", d.Msg.Subject, err))
		d.Ack()
		return
	}
	tokens, more, err := k.candidates(ctx, sendersKey(r.Name, queue.Hash(value)), queue.Hash(value), d.Published)
	switch {
	case err != nil:
	case len(tokens) == 0:
		k.Metrics.BadAck(unmatched) // normal where the subjects carry other traffic too
	case len(tokens) > 1 || more:
		k.refuse(ambiguous, fmt.Errorf("a reply on %s with the value %.100q matches several messages, and completes none", d.Msg.Subject, value))
	default:
		reply := Body{Status: state.AckStatus(status), Detail: k.clean(string(d.Msg.Data[:min(len(d.Msg.Data), 2*maxDetail)]), tokens[0])}
		if err = Send(ctx, k.State.Client, k.State.Names.Ack(tokens[0]), reply); err != nil {
			err = errors.New(k.clean(err.Error(), tokens[0]))
		}
	}
	if err != nil {
		k.Log.Warn().Err(err).Msg("cannot correlate a reply yet")
		d.Retry(time.Second, false)
		return
	}
	d.Ack()
}

// candidates returns the tokens of the messages that wait for a reply or, if
// none does, of those that the receiver may have and that were escalated without one.
func (k *Desk) candidates(ctx context.Context, record, match string, replied time.Time) (tokens []string, more bool, err error) {
	r, err := state.Load[senders](ctx, k.State, record)
	if err != nil {
		return nil, false, err
	}
	var late []string
	for _, key := range r.Value.Keys {
		wait, err := state.Load[state.Wait](ctx, k.State, state.WaitKey(key))
		if err != nil {
			return nil, false, err
		}
		if w := wait.Value; wait.Revision != 0 {
			if w.Match == match && !w.Answered() && w.Began.Before(replied.Add(earlySlack)) {
				tokens = append(tokens, k.token(key, w.Round))
			}
		} else if _, e, _, err := k.entry(ctx, key); err != nil {
			return nil, false, err
		} else if e != nil && (e.Reason == flows.ReasonAckTimeout || e.Reason == flows.ReasonTimeout) {
			late = append(late, k.token(key, e.Redrives))
		}
	}
	if len(tokens) == 0 {
		tokens = late
	}
	return tokens, r.Value.More, nil
}

// behind reports whether a consumer has yet to finish a message from before a time.
func (k *Desk) behind(ctx context.Context, b *pull.Binding, before time.Time) (bool, error) {
	consumer, err := k.State.Client.JS.Consumer(ctx, b.Stream, b.Name)
	if err != nil {
		return false, err
	}
	info := consumer.CachedInfo()
	if info.NumPending == 0 && info.NumAckPending == 0 {
		return false, nil
	}
	from := max(info.AckFloor.Stream+1, info.Config.OptStartSeq)
	for _, filter := range pull.Filters(info) {
		m, err := k.State.Client.Next(ctx, b.Stream, filter, from)
		if err != nil && !errors.Is(err, broker.ErrNotFound) {
			return false, err
		}
		if err == nil && !m.Time.After(before) {
			return true, nil
		}
	}
	return false, nil
}
