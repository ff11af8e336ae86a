package engine

import (
	"context"
	"testing"
	"time"
)

func TestALeaseThatRanOutSaysSoBeforeItsTimerFires(t *testing.T) {
	s := &Station{Shared: &Shared{Sending: t.Context(), Settling: t.Context()}}
	l, err := s.lease(func(context.Context) error { return nil })
	if err != nil || l.Err() != nil {
		t.Fatalf("a new lease: %v, %v", err, l)
	}
	defer l.end()
	l.until.Store(int64(time.Since(l.began)))
	if l.Err() == nil {
		t.Error("the lease still holds")
	}
}
