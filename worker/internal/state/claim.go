package state

import (
	"context"
	"errors"
	"time"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
)

// LeaseTime is how long a claim or a lane stays with a holder that has gone
// silent. It is under the ack wait, so the redelivery after a crash finds it free.
const LeaseTime = 9 * time.Second

// Claim is the right to redrive or edit an entry. It lives outside the entry,
// so that a full bucket can still be redriven, and it expires by itself, so
// that no crash leaves an entry locked.
type Claim struct {
	record *Record[struct{}]
}

// Claim returns an entry's claim, not yet taken.
func (s *State) Claim(k store.Key) Claim { return Claim{Blank[struct{}](s, "claim."+k.String())} }

// Hold takes or renews the claim for LeaseTime. It returns broker.ErrConflict
// if another holder has it.
func (c Claim) Hold(ctx context.Context) error {
	r := c.record
	err := r.SaveFor(ctx, LeaseTime)
	if r.Revision != 0 || !errors.Is(err, broker.ErrConflict) {
		return err
	}
	// A server that is killed can forget that a message was to expire.
	held, failed := r.state.Client.Last(ctx, r.state.Names.StateStream(), r.state.Names.Record(r.key))
	if failed != nil || time.Since(held.Time) < 2*LeaseTime {
		return err
	}
	r.Revision = held.Seq
	if err = r.SaveFor(ctx, LeaseTime); err != nil {
		r.Revision = 0
	}
	return err
}

// Release gives the claim up before it expires.
func (c Claim) Release(ctx context.Context) error { return c.record.Remove(ctx) }
