package admin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redrive-nats/redrive/store"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// MaxPayload is the size of the largest edit, and of any NATS message.
const MaxPayload = 64 << 20

// Edit sets the payload of an entry's next redrives, and keeps the original. It
// waits some seconds for a redrive of the entry to end, then fails with ErrBusy.
func (a *Admin) Edit(ctx context.Context, id string, payload []byte) (Entry, error) {
	if len(payload) > MaxPayload {
		return Entry{}, inputErrorf("the payload is larger than %d MiB", MaxPayload>>20)
	}
	e, err := a.Entry(ctx, id)
	if err != nil {
		return Entry{}, err
	}
	claim, err := a.claim(ctx, e.Key)
	if err != nil {
		return Entry{}, err
	}
	// A claim that is not released expires.
	defer func() { _ = claim.Release(context.WithoutCancel(ctx)) }()

	for s := a.store(e.Bucket); ; {
		e.Edits, e.Edited = e.Edits+1, payload
		if err := s.Update(ctx, e.Entry); !errors.Is(err, store.ErrChanged) {
			return e, err
		}
		if e.Entry, err = s.Get(ctx, e.Key); errors.Is(err, store.ErrNotFound) {
			return Entry{}, &UnknownError{Kind: "entry", Name: id}
		} else if err != nil {
			return Entry{}, err
		}
	}
}

// claim outwaits a holder that has crashed.
func (a *Admin) claim(ctx context.Context, k store.Key) (state.Claim, error) {
	claim, giveUp := a.state.Claim(k), time.Now().Add(state.LeaseTime+2*time.Second)
	for backoff := (broker.Backoff{}); ; {
		switch err := claim.Hold(ctx); {
		case !errors.Is(err, broker.ErrConflict):
			return claim, err
		case time.Now().After(giveUp):
			return claim, fmt.Errorf("%s was not changed: %w; try again when it has ended", k, ErrBusy)
		case !backoff.Wait(ctx):
			return claim, ctx.Err()
		}
	}
}
