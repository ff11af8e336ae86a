package engine

import (
	"context"
	"strings"
	"time"

	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

const (
	// overdue is how long after its time a lane counts as forgotten, and how often that is checked.
	overdue = 15 * time.Second
	// reviveAgain spaces the spare tickets of a lane that may only be waiting for a slot.
	reviveAgain = time.Hour
	// revivePage bounds the cursors that one pass reads. The next pass reads on.
	revivePage = 1000
)

// ReviveLanes gives a new ticket to each lane whose owner has not come back, until
// ctx ends. That takes a ticket with two holders, as after an election: one can
// ack it just before the other makes it the owner. stations is keyed by state.Pair.
func (s *Shared) ReviveLanes(ctx context.Context, stations map[string]*Station) {
	for after := uint64(0); broker.Sleep(ctx, overdue); {
		read := 0
		err := state.EachAfter(ctx, s.State, queue.CursorKeys, after, func(c *state.Record[cursor]) bool {
			after, read = c.Revision, read+1
			if late := time.Since(latest(c.Written, c.Value.Due, c.Value.Until)); late > overdue && (!c.Value.Revived || late > reviveAgain) {
				s.revive(ctx, stations, c)
			}
			return read < revivePage
		})
		if err == nil && read < revivePage {
			after = 0
		}
	}
}

func (s *Shared) revive(ctx context.Context, stations map[string]*Station, c *state.Record[cursor]) {
	parts := strings.Split(c.Key(), ".")
	if len(parts) != 5 {
		return
	}
	kind, flow, receiver, lane := parts[1], parts[2], parts[3], parts[4]
	station := stations[state.Pair(flow, receiver)]
	if station == nil {
		return
	}
	if m := station.gate.current.Load(); m.paused || m.inOutage() {
		return // its ticket may just be waiting
	}
	q := *station.Queue
	if kind != q.Kind {
		q.Queue = s.State.Names.NotifyQueue(flow)
	}
	if c.Value.Revived = true; q.Ticket(ctx, receiver, queue.Ticket{Lane: lane}) == nil {
		_ = c.Save(ctx) // fails if the lane was taken meanwhile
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
