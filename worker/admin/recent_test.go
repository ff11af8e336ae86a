package admin

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestASlowReadingIsSharedAndSeldomRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var readings atomic.Int32
		r := &recent[int32]{timeout: time.Minute, maxRest: time.Hour, read: func(context.Context) (int32, error) {
			time.Sleep(time.Second)
			return readings.Add(1), nil
		}}
		expect := func(when string, got, want int32) {
			t.Helper()
			if got != want {
				t.Fatalf("%s: reading %d, want %d", when, got, want)
			}
		}
		waited := func() int32 { n, _ := r.get(t.Context()); return n }
		glanced := func() int32 { n, _ := r.within(time.Millisecond); return n }

		expect("a glance at the first", glanced(), 0)
		expect("a wait for the first", waited(), 1)
		time.Sleep((restFactor - 1) * time.Second)
		r.expire(time.Millisecond)
		expect("during the rest", waited(), 1)
		time.Sleep(2 * time.Second)
		expect("a glance at the second", glanced(), 1)
		expect("a wait for the second", waited(), 2)
		r.expire(time.Minute)
		expect("after a change", waited(), 3)
	})
}

func TestALateSearchEndsOnlyAfterSomeProgress(t *testing.T) {
	f, looked := fill[int](10), 0
	f.deadline = time.Now().Add(-time.Second)
	for looked <= minLooks && f.offer(looked, looked == 7) {
		looked++
	}
	if looked != minLooks || len(f.Items) != 1 {
		t.Fatalf("looked at %d items and took %v, want %d and [7]", looked, f.Items, minLooks)
	}
}
