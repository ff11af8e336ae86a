package integration_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/redrive-nats/redrive/integration_test/testbed"
)

func TestARateHoldsForAllReplicasAndFlowsTogether(t *testing.T) {
	t.Parallel()
	const perSecond, messages = 10, 60
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
	for range 3 {
		bed.Run(testbed.OrdersTo(erp.Keys("rate: 10/s"), "retry: {attempts: 1}") + "  leads: {subjects: leads.new, to: erp}\n")
	}
	start := time.Now()
	bed.PublishMany("orders.created", messages/2)
	bed.PublishMany("leads.new", messages/2)

	calls := erp.Await(messages)
	expectRate(t, calls, start, perSecond)
	testbed.Equal(t, "attempt numbers", slices.Compact(testbed.Attempts(calls)), []int{1})
}

func TestWaitingForARateLongerThanTheAckWaitSpendsNoAttempt(t *testing.T) {
	t.Parallel()
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.Status(200))
	bed.Run(testbed.OrdersTo(erp.Keys("rate: 2/12s")))
	bed.PublishMany("orders.created", 3)

	testbed.Equal(t, "attempts", testbed.Attempts(erp.Await(3)), []int{1, 1, 1})
	bed.AwaitIdle()
	erp.ExpectBodies(testbed.Numbers(3)...)
}

func TestRetriesAndRedrivesThatComeTogetherObeyConcurrency(t *testing.T) {
	t.Parallel()
	const slots = 20
	messages := testbed.Size(150, 10_000)
	bed := testbed.New(t)
	erp := testbed.NewReceiver(t, func(c testbed.Call) testbed.Reply {
		if c.Attempt > 1 {
			testbed.Slow(30 * time.Millisecond)(c)
		}
		return testbed.FailFirst(2, 503)(c)
	})
	bed.Run(testbed.Orders(erp.URL, "concurrency: 20", "retry: {attempts: 2, delay: 1s, factor: 1}"))
	bed.PublishMany("orders.created", messages)
	bed.AwaitEventCount("escalated", messages)
	// New messages share the slots with the redrives.
	erp.Set(testbed.Slow(30 * time.Millisecond))
	bed.CLI("retry", "--all", "--no-wait")
	bed.PublishMany("orders.created", messages)

	erp.Await(4 * messages)
	bed.AwaitEntries(0)
	if erp.Peak() > slots {
		t.Errorf("%d calls at once, with concurrency %d", erp.Peak(), slots)
	}
}

func TestRetriesAndRedrivesThatComeTogetherObeyTheRate(t *testing.T) {
	t.Parallel()
	perSecond, messages := testbed.Size(20, 1000), testbed.Size(50, 10_000)
	bed, erp := testbed.New(t), testbed.NewReceiver(t, testbed.FailFirst(2, 503))
	bed.Run(testbed.OrdersTo(erp.Keys(fmt.Sprintf("rate: %d/s", perSecond)), "retry: {attempts: 2, delay: 50ms}"))
	start := time.Now()
	bed.PublishMany("orders.created", messages)
	bed.AwaitEventCount("escalated", messages)
	expectRate(t, erp.Calls(), start, perSecond)

	start = time.Now()
	bed.CLI("retry", "--all")
	expectRate(t, erp.Await(3 * messages)[2*messages:], start, perSecond)
}

// expectRate allows a burst of one second's calls. It counts from a time before
// the first call, so that a slow machine cannot fail it.
func expectRate(t *testing.T, calls []testbed.Call, start time.Time, perSecond int) {
	t.Helper()
	for i, c := range calls {
		if elapsed := c.At.Sub(start); float64(i) > (elapsed.Seconds()+1)*float64(perSecond) {
			t.Fatalf("%d calls within %v, at a rate of %d/s", i+1, elapsed, perSecond)
		}
	}
}
