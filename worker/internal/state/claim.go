package state

import (
	"context"
	"time"

	"github.com/redrive-nats/redrive/store"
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
func (c Claim) Hold(ctx context.Context) error { return c.record.SaveFor(ctx, LeaseTime) }

// Release gives the claim up before it expires.
func (c Claim) Release(ctx context.Context) error { return c.record.Remove(ctx) }
