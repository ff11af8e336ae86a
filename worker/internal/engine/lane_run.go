package engine

import (
	"context"
	"time"

	"github.com/redrive-nats/redrive/worker/internal/queue"
)

// turn is how long a busy lane keeps a slot before it queues up again.
const turn = time.Second

// run sends the lane's messages, one after another. Each is on record as
// finished before the next starts, so only the latest can ever be repeated.
func (r *laneRun) run() next {
	// A lost holder may have shown a block that it never saved in the cursor.
	if r.at.Lost > 0 && r.at.Blocked == nil {
		if err := r.unshow(); err != nil {
			return r.giveUp(err)
		}
	}
	var segment *queue.Segment
	for yieldAt := time.Now().Add(turn); ; {
		if n, ok := r.stayBlocked(); ok {
			return r.leave(n)
		}
		if segment == nil {
			var err error
			if segment, err = r.open(); err != nil {
				return r.giveUp(err)
			} else if segment == nil {
				return r.finish()
			}
		}
		if time.Now().After(yieldAt) {
			return r.yield()
		}
		n, waited := r.sendNext(segment)
		if !n.finished() {
			return r.leave(n)
		}
		if r.at.Done >= len(segment.Messages) {
			segment = nil
		}
		// Most keys have one message at a time, and finish looks for more anyway.
		if r.busy = r.busy || segment != nil || r.at.Blocked != nil || waited; !r.busy {
			return r.finish()
		}
		// A wake may be followed by this ticket's stale NAK for the whole
		// acknowledgment timeout, so a fresh ticket goes on from here.
		if waited {
			yieldAt = time.Time{}
		}
	}
}

// sendNext advances the segment's first unfinished message, if any, and records
// it once it is finished. waited says that it had an acknowledgment's wait.
func (r *laneRun) sendNext(segment *queue.Segment) (n next, waited bool) {
	t, n := &task{}, next{kind: completed}
	if r.at.Done < len(segment.Messages) {
		t = r.task(segment.Messages[r.at.Done])
		r.resumed = false
		if n = r.step(t, len(segment.Messages)); !n.finished() {
			return n, false
		}
	}
	if err := r.commit(segment); err != nil {
		return r.giveUp(err), false
	}
	r.unpark(r.queue, &t.msg)
	return n, t.waited()
}

// open returns the lane's first segment, if any, and points the working copy at it.
func (r *laneRun) open() (*queue.Segment, error) {
	segment, err := r.first()
	r.opened = r.opened || segment != nil
	if segment != nil && segment.Name() != r.at.Segment {
		r.at.Progress, r.at.head = queue.Progress{Segment: segment.Name()}, head{Lost: r.at.Lost}
	}
	return segment, err
}

func (r *laneRun) task(m queue.Message) *task {
	return &task{
		key: r.key(m.ID), msg: m, attempt: r.at.Attempts + 1, seen: r.resumed, lost: r.at.Lost,
		reply: r.ticket.Reply, lease: r.lease, memo: r.at.memo,
		remember: func(m memo) error {
			r.at.memo = m
			return r.save()
		},
	}
}

// step advances the lane's first message and moves the working copy along.
func (r *laneRun) step(t *task, length int) next {
	n, ok := r.resolve(r.queue, &t.msg)
	if ok && t.msg.Again {
		t.seen = true
		if _, err := r.catchUp(t); err != nil {
			return r.giveUp(err)
		}
	}
	if ok {
		n = r.advance(t)
	}
	switch {
	case n.kind == retry:
		r.at.head = head{Attempts: t.attempt}
	case n.finished():
		r.at.Done++
		r.at.head = head{}
		if n.kind == escalated && r.holds() {
			if err := r.block(t, r.at.Done%length); err != nil {
				return r.giveUp(err)
			}
		}
	}
	return n
}

// commit records progress. Deleting a finished segment is record enough.
func (r *laneRun) commit(segment *queue.Segment) error {
	if r.at.Done < len(segment.Messages) {
		return r.save()
	}
	if r.at.Blocked != nil {
		if err := r.save(); err != nil {
			return err
		}
	}
	return r.insist("record a lane's progress", func(ctx context.Context) error { return r.queue.Drop(ctx, segment) })
}

// leave gives up the lease while this ticket stays the lane's owner.
func (r *laneRun) leave(n next) next {
	if n.kind == abandoned {
		return n
	}
	r.lease.end()
	due := time.Now().Add(n.after)
	r.at.Due, r.at.Retry = due, n.kind == retry
	if r.at.Blocked != nil && n.kind == parked {
		r.at.Due = due.Add(watchFor)
	}
	r.record.Value = r.at
	if err := r.insist("record a lane's progress", r.record.Save); err != nil {
		return r.giveUp(err)
	}
	n.after = time.Until(due)
	return n
}

// yield passes the lane to a new ticket at the end of the queue. A NAK would not
// do: the server sends redeliveries first.
func (r *laneRun) yield() next {
	r.at.Owner = 0
	if n := r.leave(next{kind: completed}); n.kind != completed {
		return n
	}
	return r.reticket(false)
}

// finish removes the cursor of a lane that seems empty. A segment that came
// meanwhile had its ticket dropped, so it looks once more.
func (r *laneRun) finish() next {
	r.lease.end()
	if err := r.persist("close a lane", r.record.Remove); err != nil {
		return r.giveUp(err)
	}
	if !r.opened { // it may only seem empty, while the ticket is ahead of the stream's leader
		if err := r.persist("read a lane", r.ticket.Reach); err != nil {
			return r.giveUp(err)
		}
	}
	segment, err := r.first()
	switch {
	case err != nil:
		return r.giveUp(err)
	case segment != nil && r.busy:
		return r.reticket(false)
	case segment != nil:
		r.busy = true
		return r.enter(false)
	}
	return next{kind: completed}
}

func (r *laneRun) reticket(wake bool) next {
	err := r.persist("queue a lane", func(ctx context.Context) error {
		return r.queue.Ticket(ctx, r.Station.name, queue.Ticket{Lane: r.name, Wake: wake})
	})
	if err != nil {
		return r.giveUp(err)
	}
	return next{kind: completed}
}
