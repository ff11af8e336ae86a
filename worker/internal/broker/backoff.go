package broker

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff spaces the tries of something that fails. Its zero value is ready.
type Backoff struct {
	last time.Duration
}

// Wait pauses, for up to half a second, and reports false if ctx ended first. The
// jitter keeps replicas from trying in step.
func (b *Backoff) Wait(ctx context.Context) bool {
	b.last = min(max(2*b.last, 20*time.Millisecond), 500*time.Millisecond)
	return Sleep(ctx, b.last/2+rand.N(b.last/2))
}

// Sleep pauses and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	t := time.NewTimer(d)
	defer t.Stop()
	select {
	case <-t.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
