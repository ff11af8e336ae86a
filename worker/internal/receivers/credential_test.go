package receivers

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestWaitingAttemptsShareAFailedFetchButNotItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fetches, down := 0, errors.New("down")
		cache := newCredentialCache(func(ctx context.Context) (*credential, error) {
			fetches++
			select {
			case <-time.After(time.Minute):
				return nil, down
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		})
		failures := make(chan error)
		for _, timeout := range []time.Duration{time.Second, time.Hour, time.Hour, time.Hour} {
			go func() { _, err := cache.get(t.Context(), time.Now().Add(timeout)); failures <- err }()
			synctest.Wait()
		}
		for _, want := range []error{context.DeadlineExceeded, down, down, down} {
			equal(t, "the error", <-failures, want)
		}
		equal(t, "the fetches", fetches, 2)
		_, _ = cache.get(t.Context(), time.Now().Add(time.Hour))
		equal(t, "the fetches after a later attempt", fetches, 3)
	})
}
