package engine

import (
	"context"
	"time"

	"github.com/redrive-nats/redrive/flows"
	"github.com/redrive-nats/redrive/worker/internal/broker"
	"github.com/redrive-nats/redrive/worker/internal/state"
)

// share is how much of a rate's timeline a replica reserves at once. It is also
// how late a start may be, which bounds a burst.
const share = 20 * time.Millisecond

// Limiter spaces a receiver's attempts evenly, over all flows and replicas. They
// reserve stretches of one timeline by compare-and-set, so a lone busy replica
// gets the whole rate.
type Limiter struct {
	state    *state.State
	key      string
	interval time.Duration
	// turn is held by the one caller that waits for the next start.
	turn      chan struct{}
	next, end time.Time
}

type timeline struct {
	Interval time.Duration `json:"interval"`
	Free     time.Time     `json:"free"`
}

// NewLimiter returns a receiver's limiter, or nil if it has no rate.
func NewLimiter(s *state.State, r *flows.Receiver) *Limiter {
	if r.Rate.Count == 0 {
		return nil
	}
	return &Limiter{
		state: s, key: "rate." + r.Name, turn: make(chan struct{}, 1),
		interval: max(r.Rate.Per/time.Duration(r.Rate.Count), 1),
	}
}

// wait blocks until an attempt may start, and reports false if ctx ended first.
func (l *Limiter) wait(ctx context.Context) bool {
	if l == nil {
		return true
	}
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return false
	}
	if !l.next.Before(l.end) || time.Since(l.next) > share {
		for backoff := (broker.Backoff{}); l.reserve(ctx) != nil; {
			if !backoff.Wait(ctx) {
				return false
			}
		}
	}
	if !broker.Sleep(ctx, time.Until(l.next)) {
		return false
	}
	l.next = l.next.Add(l.interval)
	return true
}

func (l *Limiter) reserve(ctx context.Context) error {
	length := max(share.Truncate(l.interval), l.interval)
	reserved, _, err := state.Change(ctx, l.state, l.key, func(t *timeline) bool {
		if now := time.Now(); t.Free.Before(now) || t.Interval != l.interval {
			t.Free = now
		}
		t.Interval, t.Free = l.interval, t.Free.Add(length)
		return true
	})
	switch {
	case err == nil:
		l.next, l.end = reserved.Free.Add(-length), reserved.Free
	case broker.IsRefusal(err):
		// Storage is full, and only sending frees it. Each replica keeps the rate alone.
		l.next = time.Now().Add(l.interval)
		l.end = l.next.Add(length)
		return nil
	}
	return err
}
