package engine

import (
	"context"
	"time"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

const (
	// overdue is how long after its time a record counts as forgotten, and how often that is checked.
	overdue = 15 * time.Second
	// reviveAgain spaces the spare tickets of a lane that may only be waiting for a slot.
	reviveAgain = time.Hour
	// patrolPage bounds the records of a kind that one pass reads. The next pass reads on.
	patrolPage = 1000
)

// Patrol mends, until ctx ends, what a delivery with two holders can leave behind,
// as after an election. One acks it just before the other makes it a lane's owner
// or starts a wait on it, so it never comes back. stations is keyed by state.Pair.
func (s *Shared) Patrol(ctx context.Context, stations map[string]*Station) {
	var lanes, blocks, waits uint64
	for broker.Sleep(ctx, overdue) {
		lanes = page(ctx, s.State, queue.CursorKeys, lanes, func(c *state.Record[cursor]) { s.revive(ctx, stations, c) })
		blocks = page(ctx, s.State, state.BlockedKey("*", "*", "*"), blocks, func(b *state.Record[state.Blocked]) { s.checkShown(ctx, b) })
		waits = page(ctx, s.State, state.WaitKey(store.Key{Flow: "*", Receiver: "*", ID: "*"}), waits, func(w *state.Record[state.Wait]) {
			// Later than a lane is revived, so that its wait is not taken for an orphan.
			if w.Value.Sent != nil && time.Since(w.Value.Deadline) > 3*overdue && pull.Gone(ctx, s.State.Client, w.Value.Wake) {
				_ = w.Remove(ctx) // the next pass tries again
			}
		})
	}
}

// page visits some records after a revision, and returns where the next page starts.
func page[T any](ctx context.Context, s *state.State, filter string, after uint64, visit func(*state.Record[T])) uint64 {
	read := 0
	err := state.EachAfter(ctx, s, filter, after, func(r *state.Record[T]) bool {
		after, read = r.Revision, read+1
		visit(r)
		return read < patrolPage
	})
	if err == nil && read < patrolPage {
		return 0
	}
	return after
}

// revive gives a lane a new ticket, if its owner seems lost.
func (s *Shared) revive(ctx context.Context, stations map[string]*Station, c *state.Record[cursor]) {
	kind, flow, receiver, lane, ok := queue.ParseCursorKey(c.Key())
	station := stations[state.Pair(flow, receiver)]
	if !ok || station == nil {
		return
	}
	if m := station.gate.current.Load(); m.paused || m.inOutage() {
		return // its ticket may just be waiting
	}
	late := time.Since(latest(c.Written, c.Value.Due, c.Value.Until))
	// A blocked lane is not due for long, but its owner looks every half minute.
	freed := c.Value.Blocked != nil && !c.Value.Revived && station.isGone(c.Value.Blocked)
	if !freed && (late <= overdue || c.Value.Revived && late <= reviveAgain) {
		return
	}
	q := *station.Queue
	if kind != q.Kind {
		q.Queue = s.State.Names.NotifyQueue(flow)
	}
	if c.Value.Revived = true; q.Ticket(ctx, receiver, queue.Ticket{Lane: lane, Wake: freed}) == nil {
		_ = c.Save(ctx) // fails if the lane was taken meanwhile
	}
}

// checkShown removes the record of a block that its lane does not have. A stalled
// server can store one long after its writer has lost the lane.
func (s *Shared) checkShown(ctx context.Context, shown *state.Record[state.Blocked]) {
	if time.Since(shown.Written) < overdue {
		return // it is written before the cursor
	}
	b := shown.Value
	q := queue.Queue{Queue: s.State.Names.Queue(b.Entry.Flow)}
	c, err := state.Load[cursor](ctx, s.State, q.CursorKey(b.Entry.Receiver, b.Lane))
	if err == nil && c.Value.Blocked == nil {
		_ = shown.Remove(ctx) // the next pass tries again
	}
}

func latest(times ...time.Time) (last time.Time) {
	for _, t := range times {
		if t.After(last) {
			last = t
		}
	}
	return last
}
