package engine

import (
	"context"
	"errors"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

const (
	// maxShownKey bounds the part of an order key that status shows.
	maxShownKey = 1 << 10
	// watchFor is how long the owner of a blocked lane goes on without a write.
	watchFor = 10 * time.Minute
)

// blocker is the entry behind which a lane's messages are held.
type blocker struct {
	ID     string    `json:"id"`
	Bucket string    `json:"bucket"`
	Since  time.Time `json:"since"`
}

// wait parks the lane's ticket until its next look at the entry.
func (b *blocker) wait() next { return next{kind: parked, after: lookAgain(b.Since)} }

// holds reports whether an escalation blocks the lane. Notifications never do.
func (r *laneRun) holds() bool {
	return !r.notifies() && r.Flow.Order != nil && r.Flow.Order.OnEscalation == flows.Hold
}

// block holds the lane behind a task that escalated. done is as in state.Blocked.
func (r *laneRun) block(t *task, done int) error {
	r.at.Blocked = &blocker{ID: t.key.ID, Bucket: r.Flow.Store.Bucket, Since: time.Now()}
	shown := state.Clip(t.msg.OrderKey, maxShownKey)
	return r.insist("record a lane's progress", func(ctx context.Context) error {
		_, _, err := state.Change(ctx, r.State, r.blockedKey(), func(b *state.Blocked) bool {
			*b = state.Blocked{Entry: t.key, OrderKey: shown, Lane: r.name, Since: r.at.Blocked.Since, Done: done}
			return true
		})
		return err
	})
}

// stayBlocked reports true while the blocking entry exists. Redrive and discard
// wake the lane; the ticket keeps looking because `nats kv del` does not.
func (r *laneRun) stayBlocked() (next, bool) {
	b := r.at.Blocked
	if b == nil {
		return next{}, false
	}
	if r.blocks(b) {
		return b.wait(), true
	}
	if err := r.unshow(); err != nil {
		return r.giveUp(err), true
	}
	r.at.Blocked = nil
	return next{}, false
}

// keepWatch is the owner's look at a blocked lane. It takes no lease while nothing
// has changed, or many blocked keys would keep the server busy with writes.
func (r *laneRun) keepWatch() (next, bool) {
	c := &r.record.Value
	if c.Blocked == nil || c.Owner != r.ticket.Seq {
		return next{}, false
	}
	n := c.Blocked.wait()
	return n, time.Until(c.Due) > n.after && r.blocks(c.Blocked)
}

func (r *laneRun) blocks(b *blocker) bool { return r.holds() && !r.isGone(b) }

func (s *Station) isGone(b *blocker) bool {
	_, err := s.getEntry(b.Bucket, store.Key{Flow: s.Flow.Name, Receiver: s.name, ID: b.ID})
	return errors.Is(err, store.ErrNotFound)
}

// unshow removes the record by which status shows the lane as blocked.
func (r *laneRun) unshow() error {
	shown := state.Blank[state.Blocked](r.State, r.blockedKey())
	return errors.Join(r.persist("release a lane", shown.Reload), r.persist("release a lane", shown.Remove))
}

func (r *laneRun) blockedKey() string { return state.BlockedKey(r.Flow.Name, r.Station.name, r.name) }
