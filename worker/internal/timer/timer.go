// Package timer redrives stored messages on a schedule.
package timer

import (
	"context"
	"errors"
	"fmt"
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

// rescanEvery is how often a tick starts from the beginning, which finds the
// entries whose tickets someone deleted.
const rescanEvery = time.Hour

// Timer is one flow's timer. Every replica runs it, and one of them gets each tick.
type Timer struct {
	Flow  *flows.Flow
	State *state.State
	Store *store.Store
	// Tickets is the source of redrive tickets for each receiver that can take them.
	Tickets map[string]*pull.Source
	Log     zerolog.Logger
}

// progress is shared by all replicas. A failed redrive moves its entry to the end
// of the bucket, so reading on from After takes the least recently tried, and
// passes each hopeless entry once and not on every tick.
type progress struct {
	Tick  time.Time `json:"tick"`
	After uint64    `json:"after"`
	// Basis is what After depends on, and Scanned when it last was zero.
	Basis   string    `json:"basis"`
	Scanned time.Time `json:"scanned"`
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
	last, created, err := t.Store.Last(ctx)
	if err != nil {
		return err
	}
	r := t.Flow.Redrive
	basis := queue.Hash(fmt.Sprint(t.Store.Bucket(), created.UnixNano(), r.MaxRedrives, r.Reasons, t.Flow.Retry.Statuses, t.Flow.To))
	key := "timer." + t.Flow.Name
	p, mine, err := state.Change(ctx, t.State, key, func(p *progress) bool {
		if p.Basis != basis || tick.Sub(p.Scanned) > rescanEvery {
			p.After, p.Basis, p.Scanned = 0, basis, tick
		}
		unclaimed := p.Tick.Before(tick)
		p.Tick = tick
		return unclaimed && p.After < last
	})
	if err != nil || !mine {
		return err
	}
	room, err := t.room(ctx)
	if err != nil || room <= 0 {
		return err
	}
	after, err := t.ticket(ctx, p.After, last, room)
	if err != nil {
		return err
	}
	_, _, err = state.Change(ctx, t.State, key, func(now *progress) bool {
		now.After = max(now.After, after)
		return now.Scanned.Equal(p.Scanned)
	})
	return err
}

// room is the batch less the tickets that still queue, so that a slow or paused
// receiver does not find a pile of batches.
func (t *Timer) room(ctx context.Context) (int, error) {
	sw, err := t.State.Switches(ctx)
	if _, paused := sw.Paused[t.Flow.Name]; paused || err != nil {
		return 0, err
	}
	queued := 0
	for _, source := range t.Tickets {
		consumer, err := t.State.Client.JS.Consumer(ctx, source.Bound().Stream, source.Bound().Name)
		if err != nil {
			return 0, err
		}
		queued += int(consumer.CachedInfo().NumPending)
	}
	return t.Flow.Redrive.Batch - queued, nil
}

// ticket queues up to room entries between two revisions and returns how far it got.
func (t *Timer) ticket(ctx context.Context, after, last uint64, room int) (uint64, error) {
	var due []queue.Redrive
	var orphans []string
	reached := last
	q := store.Query{Flow: t.Flow.Name, AfterRevision: after, Detail: store.Summary, Unreadable: func(u *store.UnreadableError) {
		t.Log.Error().Err(u).Msg("an unreadable entry is kept and not redriven")
	}}
	err := t.Store.Scan(ctx, q, func(e *store.Entry) error {
		switch {
		case e.Revision > last: // rewritten during this tick, so it is the next one's
		case t.Tickets[e.Receiver] == nil:
			if !slices.Contains(orphans, e.Receiver) {
				orphans = append(orphans, e.Receiver)
				t.Log.Warn().Str("receiver", e.Receiver).Msg("entries of a receiver that the flow no longer has are kept and not redriven")
			}
		case t.Flow.Redrive.Takes(e.Reason, e.Retryable, e.Redrives):
			if due = append(due, queue.Redrive{Key: e.Key, Bucket: t.Store.Bucket(), Redrives: e.Redrives}); len(due) == room {
				reached = e.Revision
				return store.ErrStop
			}
		}
		return nil
	})
	for part := range slices.Chunk(due, 500) {
		err = errors.Join(err, t.publish(ctx, part))
	}
	return reached, err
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
