package engine

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

const (
	renewLease = 2 * time.Second
	// clockSlack is how much sooner a holder gives up than others may take over.
	clockSlack = 2 * time.Second
)

// lease keeps a second holder away while this one sends. Having the delivery is
// not enough: after an election the server gives it to someone else at once.
type lease struct {
	// Context ends before anyone else can have the lease.
	context.Context
	cancel context.CancelFunc
	// until is when it ends, as time since began.
	began time.Time
	until atomic.Int64

	mu sync.Mutex
	// write takes or renews the lease by compare-and-set.
	write           func(context.Context) error
	giveBack        func()
	renewal, expiry *time.Timer
	ended           bool
}

// lease takes a lease and keeps it until end.
func (s *Station) lease(write func(context.Context) error) (*lease, error) {
	l := &lease{write: write, began: time.Now()}
	l.Context, l.cancel = context.WithCancel(s.Sending)
	l.mu.Lock()
	l.expiry = time.AfterFunc(state.LeaseTime, l.cancel)
	l.renewal = time.AfterFunc(state.LeaseTime, func() { _ = l.save(s.Settling, func() {}) })
	l.mu.Unlock()
	if err := s.persist("take a lease", func(ctx context.Context) error { return l.save(ctx, func() {}) }); err != nil {
		if l.end(); broker.IsRefusal(err) {
			s.refused("take a lease", err)
		}
		return nil, err
	}
	return l, nil
}

// save runs edit, which may touch what write writes, and renews the lease.
func (l *lease) save(ctx context.Context, edit func()) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return broker.ErrConflict
	}
	edit()
	asked := time.Now()
	err := l.write(ctx)
	switch {
	case err == nil:
		until := asked.Add(state.LeaseTime - clockSlack)
		l.until.Store(int64(until.Sub(l.began)))
		l.expiry.Reset(time.Until(until))
		l.renewal.Reset(renewLease)
	case errors.Is(err, broker.ErrConflict):
		l.cancel()
	default:
		l.renewal.Reset(renewLease / 8)
	}
	return err
}

// Err also reads the clock: in a process that was stopped, the expiry timer may not
// have fired yet. Receivers ask right before they write, also after connecting.
func (l *lease) Err() error {
	if int64(time.Since(l.began)) >= l.until.Load() {
		l.cancel()
	}
	return l.Context.Err()
}

// end stops renewing. No write follows it.
func (l *lease) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	l.renewal.Stop()
	l.expiry.Stop()
	l.cancel()
}

// release ends the lease and lets the next holder have it at once.
func (l *lease) release() {
	l.end()
	l.giveBack()
}
