package engine

import (
	"context"
	"errors"
	"time"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// cursor is a lane's progress and its lock. It exists while the lane is worked
// on or waits. Whenever Until or Due lies ahead, the Owner ticket is unacked, so
// other tickets can be dropped and the lane is still never forgotten.
type cursor struct {
	queue.Progress
	head
	// Owner is the stream sequence of a ticket.
	Owner uint64 `json:"owner,omitempty"`
	// Until is the end of the holder's lease, and zero after an orderly exit.
	Until time.Time `json:"until,omitzero"`
	// Due is when the owner comes back, at the latest. Retry means that no attempt is made before.
	Due   time.Time `json:"due,omitzero"`
	Retry bool      `json:"retry,omitempty"`
	// Revived means that the lane got a spare ticket since it was last taken.
	Revived bool `json:"revived,omitempty"`
	// Blocked is the entry that holds the lane.
	Blocked *blocker `json:"blocked,omitempty"`
}

// head is what is known of the lane's first unfinished message. One ticket
// serves many messages, so its delivery count says nothing about attempts.
type head struct {
	Attempts int `json:"attempts,omitempty"`
	Lost     int `json:"lost,omitempty"`
	memo
}

// laneRun is one ticket's turn at a lane.
type laneRun struct {
	*Station
	queue  *queue.Queue
	name   string
	ticket *pull.Delivery

	// at is the working copy. record is shared with the lease's renewals.
	at     cursor
	record *state.Record[cursor]
	lease  *lease
	// resumed means that an earlier holder may have begun the next message.
	resumed bool
	// busy means that the lane is known to have more than one message.
	busy bool
	// opened means that this ticket has found a segment.
	opened bool
}

// lane drives a ticket: it takes the lane, unless another ticket has it.
func (s *Station) lane(q *queue.Queue, d *pull.Delivery, ticket queue.Ticket) next {
	r := &laneRun{Station: s, queue: q, name: ticket.Lane, ticket: d}
	return r.enter(ticket.Wake)
}

func (r *laneRun) enter(wake bool) next {
	d := r.ticket
	r.record = state.Blank[cursor](r.State, r.queue.CursorKey(r.Station.name, r.name))
	// A new ticket most often finds its lane free, so it tries before it looks.
	for look := !d.First(); ; look = true {
		if look {
			if err := r.persist("read a lane", r.record.Reload); err != nil {
				return r.giveUp(err)
			}
			if n, ok := r.standBack(wake); ok {
				return n
			}
			if n, ok := r.keepWatch(); ok {
				return n
			}
		}
		// A redelivery may be a duplicate whose other holder has acked it. As the
		// owner it would never come back, so a fresh ticket stands in.
		if !d.First() && r.record.Value.Owner != d.Seq {
			return r.reticket(wake)
		}
		r.resumed = r.record.Revision != 0
		r.busy = r.busy || r.resumed
		if err := r.take(); errors.Is(err, broker.ErrConflict) {
			continue
		} else if err != nil {
			return r.giveUp(err)
		}
		defer r.lease.end()
		return r.run()
	}
}

// standBack reports true if this ticket is not to work on the lane now.
func (r *laneRun) standBack(wake bool) (next, bool) {
	c, now := &r.record.Value, time.Now()
	mine := c.Owner == r.ticket.Seq
	switch {
	case c.Until.After(now) && (mine || wake && r.ticket.Count == 1): // the holder may be about to block
		return next{kind: parked, after: min(c.Until.Sub(now), claimWait)}, true
	case c.Until.After(now):
		return next{kind: completed}, true
	case !c.Due.After(now), wake && c.Blocked != nil:
		return next{}, false
	case mine:
		return next{kind: retry, after: c.Due.Sub(now)}, c.Retry
	}
	return next{kind: completed}, true
}

func (r *laneRun) take() (err error) {
	r.at = r.record.Value
	if !r.at.Until.IsZero() {
		r.at.Lost++
	}
	r.at.Owner, r.at.Until, r.at.Due, r.at.Retry = r.ticket.Seq, time.Time{}, time.Time{}, false
	r.at.Revived = false
	r.record.Value = r.at
	r.lease, err = r.Station.lease(func(ctx context.Context) error {
		r.record.Value.Until = time.Now().Add(state.LeaseTime)
		return r.record.Save(ctx)
	})
	return err
}

// notifies reports whether the lane holds notifications and not messages.
func (r *laneRun) notifies() bool { return r.queue.Kind != r.Queue.Kind }

// save stores the working copy and renews the lease.
func (r *laneRun) save() error {
	return r.insist("record a lane's progress", func(ctx context.Context) error {
		return r.lease.save(ctx, func() { r.record.Value = r.at })
	})
}

func (r *laneRun) first() (segment *queue.Segment, err error) {
	err = r.persist("read a lane", func(ctx context.Context) error {
		segment, err = r.queue.Head(ctx, r.Station.name, r.name)
		return err
	})
	return segment, err
}

func (r *laneRun) key(id string) store.Key {
	return store.Key{Flow: r.Flow.Name, Receiver: r.Station.name, ID: id}
}
