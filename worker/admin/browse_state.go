package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// browser lists messages that are not entries. It describes each as an entry, so
// that a selection means the same in every list.
type browser struct {
	*search
	*filling[Summary]
	stage Stage
	// at is the last stream sequence that was looked at, or zero.
	at uint64
}

// pattern has wildcards for what the selection leaves open.
func (b *browser) pattern() store.Key {
	return store.Key{Flow: cmp.Or(b.Flow, "*"), Receiver: cmp.Or(b.Receiver, "*"), ID: "*"}
}

// take offers what was found at a sequence, and reports false if the leaf has ended.
func (b *browser) take(sequence uint64, item Summary, matches bool) bool {
	if !b.offer(item, matches) {
		b.cut()
		return false
	}
	b.at = sequence
	return true
}

func (b *browser) cut() { b.Next = marks{string(b.stage): b.at}.String() }

// records lists the state records under a filter, as describe sees them.
func (b *browser) records(ctx context.Context, filter string, describe func(*broker.Stored) (Summary, bool, error)) error {
	for {
		m, err := b.admin.client.Next(ctx, b.admin.names.StateStream(), b.admin.names.Record(filter), b.at+1)
		if errors.Is(err, broker.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		item, matches, err := describe(m)
		if err != nil || !b.take(m.Seq, item, matches) {
			return err
		}
	}
}

func (b *browser) waits(ctx context.Context) error {
	prefix := b.admin.names.Record(strings.TrimSuffix(state.WaitKey(store.Key{}), store.Key{}.String()))
	return b.records(ctx, state.WaitKey(b.pattern()), func(m *broker.Stored) (Summary, bool, error) {
		var w state.Wait
		k, err := store.ParseKey(strings.TrimPrefix(m.Subject, prefix))
		if readable := err == nil && json.Unmarshal(m.Data, &w) == nil; !readable || w.Sent == nil || w.Answered() {
			return Summary{}, false, nil
		}
		e := store.Entry{Key: k, StoredAt: w.Sent.At, Subject: w.Subject, Attempts: w.Sent.Attempt, ConversationID: w.ConversationID}
		item := summarize(StageWaiting, &e)
		item.Due, item.Detail, e.Error = w.Deadline, w.Detail, w.Detail
		return item, b.Matches(&e), nil
	})
}

func (b *browser) blockedKeys(ctx context.Context) error {
	k := b.pattern()
	return b.records(ctx, state.BlockedKey(k.Flow, k.Receiver, "*"), func(m *broker.Stored) (Summary, bool, error) {
		var blocked state.Blocked
		if readable := json.Unmarshal(m.Data, &blocked) == nil; !readable {
			return Summary{}, false, nil
		}
		e := store.Entry{Key: blocked.Entry, StoredAt: blocked.Since, OrderKey: blocked.OrderKey}
		if !b.Matches(&e) {
			return Summary{}, false, nil
		}
		q := queue.Queue{Queue: b.admin.names.Queue(e.Flow), Client: b.admin.client}
		lanes, err := q.Lanes(ctx, e.Receiver, blocked.Lane)
		item := summarize(StageHeld, &e)
		item.Held = max(lanes[blocked.Lane]-blocked.Done, 0)
		return item, true, unlessMissing(err)
	})
}
