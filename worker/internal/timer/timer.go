// Package timer redrives stored messages on a schedule.
package timer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// Timer is one flow's timer. Every replica runs it, and one of them gets each tick.
type Timer struct {
	Flow  *flows.Flow
	State *state.State
	Store *store.Store
	// Tickets is the source of redrive tickets for each receiver that can take them.
	Tickets map[string]*pull.Source
	Log     zerolog.Logger
}

// Run ticks until ctx ends.
func (t *Timer) Run(ctx context.Context) {
	for {
		tick := t.Flow.Redrive.Next(time.Now())
		if tick.IsZero() || !broker.Sleep(ctx, time.Until(tick)) {
			return
		}
		if err := t.tick(ctx, tick); err != nil && ctx.Err() == nil {
			t.Log.Warn().Err(err).Msg("the redrive timer skips a tick")
		}
	}
}

func (t *Timer) tick(ctx context.Context, tick time.Time) error {
	size, err := t.Store.Size(ctx)
	if err != nil {
		return err
	}
	r, last := t.Flow.Redrive, size.Revision
	basis := queue.Hash(fmt.Sprint(t.Store.Bucket(), size.Created.UnixNano(), r.MaxRedrives, r.Reasons, t.Flow.Retry.Statuses))
	key := progressKey(t.Flow.Name)
	var behind []string
	p, mine, err := state.Change(ctx, t.State, key, func(p *progress) bool {
		behind = p.begin(tick, basis, slices.Collect(maps.Keys(t.Tickets)), last)
		return len(behind) > 0
	})
	if err != nil || !mine {
		return err
	}
	room, err := t.room(ctx, behind)
	if err != nil || len(room) == 0 {
		return err
	}
	due, err := t.choose(ctx, p.After, room, last)
	for part := range slices.Chunk(due, 500) {
		err = errors.Join(err, t.publish(ctx, part))
	}
	if err != nil {
		return err
	}
	_, _, err = state.Change(ctx, t.State, key, func(now *progress) bool { return now.merge(&p) })
	return err
}

// room gives each receiver the batch less its tickets that still queue, so that a
// slow one does not find a pile of batches. It leaves out those with none.
func (t *Timer) room(ctx context.Context, receivers []string) (map[string]int, error) {
	sw, err := t.State.Switches(ctx)
	if _, paused := sw.Paused[t.Flow.Name]; paused || err != nil {
		return nil, err
	}
	room := map[string]int{}
	for _, receiver := range receivers {
		tickets := t.Tickets[receiver].Bound()
		consumer, err := t.State.Client.JS.Consumer(ctx, tickets.Stream, tickets.Name)
		if err != nil {
			return nil, err
		}
		if n := t.Flow.Redrive.Batch - int(consumer.CachedInfo().NumPending); n > 0 {
			room[receiver] = n
		}
	}
	return room, nil
}

// choose takes up to a batch of the entries up to the revision last, and moves
// after on for each receiver as far as it has looked.
func (t *Timer) choose(ctx context.Context, after map[string]uint64, room map[string]int, last uint64) (due []queue.Redrive, err error) {
	q := store.Query{Flow: t.Flow.Name, AfterRevision: last, Detail: store.Summary, Unreadable: func(u *store.UnreadableError) {
		t.Log.Error().Err(u).Msg("an unreadable entry is kept and not redriven")
	}}
	for receiver := range room {
		q.AfterRevision = min(q.AfterRevision, after[receiver])
	}
	orphans := map[string]bool{}
	reached := last
	err = t.Store.Scan(ctx, q, func(e *store.Entry) error {
		if t.Tickets[e.Receiver] == nil && !orphans[e.Receiver] {
			orphans[e.Receiver] = true
			t.Log.Warn().Str("receiver", e.Receiver).Msg("entries of a receiver that the flow no longer has are kept and not redriven")
		}
		// One that was rewritten during this tick is the next one's.
		if room[e.Receiver] == 0 || e.Revision <= after[e.Receiver] || e.Revision > last || !t.Flow.Redrive.Takes(e.Reason, e.Retryable, e.Redrives) {
			return nil
		}
		due = append(due, queue.Redrive{Key: e.Key, Bucket: t.Store.Bucket(), Redrives: e.Redrives})
		after[e.Receiver] = e.Revision
		if room[e.Receiver]--; room[e.Receiver] == 0 {
			delete(room, e.Receiver)
		}
		if len(due) == t.Flow.Redrive.Batch || len(room) == 0 {
			reached = e.Revision
			return store.ErrStop
		}
		return nil
	})
	for receiver := range room {
		after[receiver] = max(after[receiver], reached)
	}
	return due, err
}

func (t *Timer) publish(ctx context.Context, tickets []queue.Redrive) error {
	acks := make([]jetstream.PubAckFuture, len(tickets))
	for i, ticket := range tickets {
		var err error
		if acks[i], err = t.State.Client.JS.PublishMsgAsync(ticket.Msg(t.State.Names)); err != nil {
			return err
		}
	}
	for _, ack := range acks {
		select {
		case <-ack.Ok():
		case err := <-ack.Err():
			if !broker.IsSubjectFull(err) {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
