package engine

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/events"
	"github.com/redrive-nats/redrive/worker/internal/pull"
	"github.com/redrive-nats/redrive/worker/internal/queue"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// claimWait is the pause before a redrive asks again for a claimed entry.
const claimWait = 500 * time.Millisecond

// redrive drives a ticket for an entry.
func (s *Station) redrive(d *pull.Delivery) {
	ticket, ok := queue.AsRedrive(d.Msg)
	if !ok {
		s.log.Warn().Str("subject", d.Msg.Subject).Msg("dropped a message that is no redrive ticket")
		d.Ack()
		return
	}
	t := &task{key: ticket.Key, bucket: ticket.Bucket, seen: !d.Plain}
	s.noted(d, t, "redrive."+strconv.Itoa(ticket.Redrives)+".", func(skipped int) next {
		t.lost = int(d.Count) - skipped - 1
		return s.claimed(t, ticket)
	})
}

// claimed runs a redrive under the entry's claim.
func (s *Station) claimed(t *task, ticket queue.Redrive) next {
	claim := s.State.Claim(t.key)
	var err error
	if t.lease, err = s.lease(claim.Hold); errors.Is(err, broker.ErrConflict) {
		return next{kind: parked, after: claimWait}
	} else if err != nil {
		return s.giveUp(err)
	}
	t.lease.giveBack = func() { _ = claim.Release(s.Settling) } // it expires otherwise
	n := s.redriveEntry(t, ticket)
	if n.kind == completed && t.entry != nil {
		t.lease.end() // the entry is gone, so no one waits for its claim
	} else {
		t.lease.release()
	}
	return n
}

func (s *Station) redriveEntry(t *task, ticket queue.Redrive) next {
	e, err := s.getEntry(t.bucket, t.key)
	var unreadable *store.UnreadableError
	switch {
	case errors.As(err, &unreadable):
		s.log.Error().Err(err).Msg("an unreadable entry is kept and not redriven")
		return next{kind: completed}
	case errors.Is(err, store.ErrNotFound):
		return s.dropWait(t)
	case err != nil:
		return s.giveUp(err)
	case e.Redrives != ticket.Redrives: // another ticket has done this redrive
		return next{kind: completed}
	case s.Receiver.Ack == flows.AckApplication && pull.Gone(s.Settling, s.State.Client, t.reply):
		return next{kind: completed} // it was withdrawn after the fetch, and no acknowledgment could wake it
	}
	t.entry, t.msg, t.attempt = e, *events.MessageOf(e), e.Attempts+1
	if err := s.ensureAnnounced(t); err != nil {
		s.log.Error().Err(err).Str("key", t.key.String()).Msg("cannot publish an escalation; the redrive waits")
		return next{kind: parked, after: lookAgain(e.StoredAt)}
	}
	return s.advance(t)
}

// dropWait removes the wait, if any, of a redrive whose entry was discarded.
func (s *Station) dropWait(t *task) next {
	if t.seen && (s.Receiver.Ack == flows.AckApplication || s.OldWaits) {
		t.wait = state.Blank[state.Wait](s.State, state.WaitKey(t.key))
		if err := s.persist("read a wait", t.wait.Reload); err != nil {
			return s.giveUp(err)
		}
	}
	return s.endWait(t, nil)
}

// wakeLane tells the lane of an order key that its entry is gone.
func (s *Station) wakeLane(orderKey string) {
	if orderKey == "" {
		return
	}
	ctx, cancel := context.WithTimeout(s.Settling, time.Second)
	defer cancel()
	_ = s.Queue.Wake(ctx, s.name, orderKey) // a blocked lane also looks by itself
}
